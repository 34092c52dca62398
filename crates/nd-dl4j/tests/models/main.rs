//! The models that the real DL4J saved and ran, in `fixtures/models`.

mod batches;
mod case;
mod config;
mod contents;
mod damage;
mod golden;
mod misuse;
mod running;
mod saving;
