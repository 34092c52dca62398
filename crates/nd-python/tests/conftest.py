import os

# Without this, scikit-learn skips one of its checks. SciPy reads it when it is imported.
os.environ["SCIPY_ARRAY_API"] = "1"
