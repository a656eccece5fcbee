//! `dsgc_fast._native`: borrow arrays, release the GIL, call a kernel, map its errors.

mod edges;
mod errors;
mod knn;
mod logistic;
mod memory;
mod packed;
mod pairs;
mod pool;
mod records;
mod rows;
mod simd;
mod sparse;
mod text;

use pyo3::prelude::*;

type Register = fn(&Bound<'_, PyModule>) -> PyResult<()>;

#[pymodule]
fn _native(root: &Bound<'_, PyModule>) -> PyResult<()> {
    let py = root.py();
    let submodules: [(&str, Register); _] = [
        ("edges", edges::register),
        ("knn", knn::register),
        ("logistic", logistic::register),
        ("memory", memory::register),
        ("packed", packed::register),
        ("pairs", pairs::register),
        ("pool", pool::register),
        ("records", records::register),
        ("simd", simd::register),
        ("sparse", sparse::register),
        ("text", text::register),
    ];
    let imported = py.import("sys")?.getattr("modules")?;
    for (name, register) in submodules {
        let full_name = format!("dsgc_fast._native.{name}");
        let module = PyModule::new(py, &full_name)?;
        register(&module)?;
        root.add(name, &module)?;
        imported.set_item(full_name, module)?;
    }
    root.add("InputError", py.get_type::<errors::InputError>())
}
