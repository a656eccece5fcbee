//! Columns as the bytes of their rows.

use dsgc_records::{formulas, write};
use numpy::{IntoPyArray, PyReadonlyArray1};
use pyo3::prelude::*;

use super::strings::{Borrowed, Out, check_lengths};

#[derive(FromPyObject)]
enum Column<'py> {
    Floats(PyReadonlyArray1<'py, f64>),
    ShortFloats(PyReadonlyArray1<'py, f32>),
    Integers(PyReadonlyArray1<'py, i64>),
    /// Texts, which of them each row has, and whether they are values that are spelt already.
    Texts(Borrowed<'py>, Option<PyReadonlyArray1<'py, i64>>, bool),
}

fn borrow<'a>(columns: &'a [Column]) -> PyResult<Vec<write::Column<'a>>> {
    let borrow_one = |column: &'a Column| {
        Ok(match column {
            Column::Floats(values) => write::Column::Floats(values.as_slice()?),
            Column::ShortFloats(values) => write::Column::ShortFloats(values.as_slice()?),
            Column::Integers(values) => write::Column::Integers(values.as_slice()?),
            Column::Texts(texts, codes, spelt) => write::Column::Texts {
                texts: texts.view()?,
                codes: codes.as_ref().map(|codes| codes.as_slice()).transpose()?,
                spelt: *spelt,
            },
        })
    };
    let columns = columns
        .iter()
        .map(borrow_one)
        .collect::<PyResult<Vec<_>>>()?;
    check_lengths(columns.iter().map(write::Column::n_rows))?;
    Ok(columns)
}

#[pyfunction]
fn write_delimited<'py>(
    py: Python<'py>,
    columns: Vec<Column<'py>>,
    separator: u8,
) -> PyResult<Out<'py, u8>> {
    let columns = borrow(&columns)?;
    Ok(py
        .detach(|| write::delimited(&columns, separator))
        .into_pyarray(py))
}

/// An object for each row, each followed by `end`.
#[pyfunction]
fn write_json<'py>(
    py: Python<'py>,
    columns: Vec<Column<'py>>,
    names: Vec<String>,
    end: &str,
) -> PyResult<Out<'py, u8>> {
    let columns = borrow(&columns)?;
    Ok(py
        .detach(|| write::json(&columns, &names, end))
        .into_pyarray(py))
}

/// Whether a spreadsheet would run the cell.
#[pyfunction]
fn is_formula(cell: &str) -> bool {
    formulas::is_formula(cell)
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(write_delimited, module)?)?;
    module.add_function(wrap_pyfunction!(write_json, module)?)?;
    module.add_function(wrap_pyfunction!(is_formula, module)?)
}
