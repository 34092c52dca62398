//! From a [`Format`] to the module that reads or writes it.

use nd_buffer::HostArray;
use nd_buffer::codec::CompressedArray;
use nd_core::{Order, Result, bail, error};

use crate::catalog::{Catalog, LONE, Wanted};
use crate::delimited::Separator;
use crate::header::Body;
use crate::json::Form;
use crate::options::Options;
use crate::sink::Sink;
use crate::source::Source;
use crate::writer::Named;
use crate::{
    Format, HostDataSet, HostMultiDataSet, Info, base64, binary, binary_serde, dataset, flat, java,
    json, normalizer, npy, raw, safetensors, txt, zip,
};

/// Lists an input's arrays, and reads those that are wanted.
pub(crate) fn walk<'a>(
    source: &mut Source,
    format: Format,
    wanted: Wanted<'a>,
) -> Result<Catalog<'a>> {
    let mut catalog = Catalog::new(format, wanted);
    match format {
        Format::JavaObject => java::walk(source, &mut catalog)?,
        _ if java::takes(source, format)? => java::walk(source, &mut catalog)?,
        Format::Configuration => {}
        Format::Binary => catalog.add_sequence(source, binary::read_header)?,
        Format::Buffer => {
            catalog.add(LONE, source, binary::read_buffer_header)?;
            source.check_end("the buffer")?;
        }
        Format::BinarySerde => catalog.add_sequence(source, binary_serde::read_header)?,
        Format::FlatArray => flat::walk_array(source, &mut catalog)?,
        Format::FlatGraph => flat::walk_graph(source, &mut catalog)?,
        Format::TensorFlow | Format::Events => {
            bail!(Unsupported, "its format, {}, is read by graph::tensorflow", format.description())
        }
        Format::DataSet => dataset::wire::walk(source, &mut catalog)?,
        Format::MultiDataSet => dataset::wire::walk_multi(source, &mut catalog)?,
        Format::Normalizer => normalizer::read::walk(source, &mut catalog)?,
        Format::Base64 => base64::walk(source, &mut catalog)?,
        Format::Npy => catalog.add_sequence(source, npy::read_header)?,
        Format::Raw => catalog.add(LONE, source, raw::describe)?,
        Format::Npz | Format::Zip => zip::walk(source, &mut catalog)?,
        Format::Safetensors => safetensors::walk(source, &mut catalog)?,
        #[cfg(feature = "hdf5")]
        Format::Hdf5 => crate::hdf5::walk(source, &mut catalog)?,
        #[cfg(not(feature = "hdf5"))]
        Format::Hdf5 => bail!(Unsupported, "reading HDF5 needs the feature hdf5"),
        Format::Png | Format::Jpeg | Format::Bmp | Format::Gif => {
            #[cfg(feature = "pictures")]
            crate::picture::walk(source, format, &mut catalog)?;
            #[cfg(not(feature = "pictures"))]
            bail!(Unsupported, "reading a {} needs the feature pictures", format.description());
        }
        Format::WordText | Format::WordBinary | Format::WordJson => {
            crate::words::read(source, format)?.add_to(&mut catalog, source, "")?;
        }
        Format::Txt
        | Format::Csv
        | Format::Tsv
        | Format::Json
        | Format::JsonBase64
        | Format::JsonVector
        | Format::JsonRow => {
            let array = read_text(source, format, &mut catalog.info)?;
            catalog.add(LONE, source, |_| Ok(array.into()))?;
        }
    }
    Ok(catalog)
}

fn read_text(source: &mut Source, format: Format, info: &mut Info) -> Result<HostArray> {
    let settings = source.state.settings.clone();
    let (limits, dtype) = (settings.limits, settings.text_dtype);
    match format {
        Format::Txt => dtype
            .into_iter()
            .fold(txt::Options::new(), txt::Options::dtype)
            .limits(limits)
            .read(source),
        Format::Csv | Format::Tsv => {
            let mut options =
                dtype.into_iter().fold(settings.delimited, |options, dtype| options.dtype(dtype));
            if format == Format::Tsv {
                options = options.separator(Separator::Tab);
            }
            let table = options.limits(limits).read(source)?;
            info.notices.extend(table.notices);
            info.column_names = table.column_names;
            Ok(table.array)
        }
        _ => dtype
            .into_iter()
            .fold(json::Options::new(), json::Options::dtype)
            .limits(limits)
            .read(source),
    }
}

pub(crate) fn read_compressed(source: &mut Source, format: Format) -> Result<CompressedArray> {
    let header = match format {
        Format::Binary => binary::read_header(source),
        Format::Buffer => binary::read_buffer_header(source),
        Format::BinarySerde => binary_serde::read_header(source),
        _ => bail!(Value, "only binary and binary-serde can be kept compressed, not {format}"),
    };
    let header = header.map_err(|error| error.at_byte(0))?;
    let Body::Compressed(payload) = header.body else {
        return Err(error!(Value, "the array is not compressed"));
    };
    let array = payload.read(source, header.layout, header.dtype)?;
    source.check_end("the array")?;
    Ok(array)
}

pub(crate) fn write(sink: Sink, format: Format, arrays: &[Named], options: &Options) -> Result<()> {
    if matches!(format, Format::Npz | Format::Zip) {
        return sink.write_seeking(|out| zip::write(out, arrays, format, options));
    }
    let entries = || arrays.iter().copied();
    let json = |form| json::Options::new().form(form);
    sink.write(|out| match (format, arrays) {
        (Format::Safetensors, _) => safetensors::write(out, arrays, &options.metadata),
        (Format::FlatGraph | Format::TensorFlow | Format::Events | Format::Configuration, _) => {
            bail!(Unsupported, "arrays alone cannot be written as {format}")
        }
        (Format::Hdf5, _) => bail!(Unsupported, "HDF5 is only read; use npz or safetensors"),
        _ if format.is_picture() || format == Format::JavaObject => {
            bail!(Unsupported, "a {} is only read", format.description())
        }
        (_, []) => bail!(Value, "there is no array to write"),
        (Format::DataSet, _) => {
            dataset::wire::write(out, &HostDataSet::from_entries(entries())?, options)
        }
        (Format::MultiDataSet, _) if entries().any(|(name, _)| name == dataset::LABEL_NAMES) => {
            bail!(Value, "a MultiDataSet has no place for {}", dataset::LABEL_NAMES)
        }
        (Format::MultiDataSet, _) => {
            dataset::wire::write_multi(out, &HostMultiDataSet::from_entries(entries())?, options)
        }
        (Format::Normalizer, _) => {
            normalizer::write::normalizer(out, &normalizer::write::from_entries(arrays)?, options)
        }
        (Format::WordText | Format::WordBinary | Format::WordJson, _) => {
            crate::words::write(out, format, arrays)
        }
        (Format::Base64, _) => base64::write(out, arrays, options),
        (Format::Binary, _) => {
            entries().try_for_each(|(_, array)| binary::write::array(out, array, options))
        }
        (Format::BinarySerde, [(_, array)]) => binary_serde::write(out, array, options),
        (Format::Buffer, [(_, array)]) => binary::write::buffer(out, array, options.era),
        (Format::FlatArray, [(_, array)]) => flat::write(out, array, options),
        (Format::Npy, [(_, array)]) => {
            npy::write_array(out, array, options.order.unwrap_or(Order::C))
        }
        (Format::Raw, [(_, array)]) => raw::write(out, array, options.order.unwrap_or(Order::C)),
        (Format::Txt, [(_, array)]) => txt::write(out, array),
        (Format::Csv, [(_, array)]) => options.delimited.write(out, array),
        (Format::Tsv, [(_, array)]) => {
            options.delimited.clone().separator(Separator::Tab).write(out, array)
        }
        (Format::Json, [(_, array)]) => json(Form::Text).write(out, array),
        (Format::JsonBase64, [(_, array)]) => json(Form::Base64).write(out, array),
        (Format::JsonVector, [(_, array)]) => json(Form::Vector).write(out, array),
        (Format::JsonRow, [(_, array)]) => json(Form::Row).write(out, array),
        _ => bail!(
            Value,
            "{format} holds one array, not {}; use npz, zip or safetensors",
            arrays.len()
        ),
    })
}

pub(crate) fn write_compressed(
    sink: Sink,
    format: Format,
    array: &CompressedArray,
    options: &Options,
) -> Result<()> {
    sink.write(|out| match format {
        Format::Binary => binary::write::compressed(out, array, options.era),
        Format::BinarySerde => binary_serde::write_compressed(out, array, options.era),
        _ => bail!(Value, "only binary and binary-serde take a compressed array, not {format}"),
    })
}
