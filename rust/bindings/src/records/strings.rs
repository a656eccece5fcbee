//! The loops behind `tables.strings.Strings`.

use dsgc_records::strings::{self, Strings, View};
use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyList, PyString};

pub type Out<'py, T> = Bound<'py, PyArray1<T>>;
/// The `data` and `offsets` of a new `Strings`.
pub type Buffers<'py> = (Out<'py, u8>, Out<'py, i64>);

/// A Python `Strings`.
#[derive(FromPyObject)]
pub struct Borrowed<'py> {
    data: PyReadonlyArray1<'py, u8>,
    offsets: PyReadonlyArray1<'py, i64>,
}

impl Borrowed<'_> {
    pub fn view(&self) -> PyResult<View<'_>> {
        View::new(self.data.as_slice()?, self.offsets.as_slice()?)
            .ok_or_else(|| PyValueError::new_err("the offsets do not fit the data"))
    }
}

/// Pieces of a buffer: the buffer, and where each starts and ends.
#[derive(FromPyObject)]
pub struct Pieces<'py>(
    PyReadonlyArray1<'py, u8>,
    PyReadonlyArray1<'py, i64>,
    PyReadonlyArray1<'py, i64>,
);

impl Pieces<'_> {
    pub fn slices(&self) -> PyResult<Vec<&[u8]>> {
        let (data, starts, ends) = (self.0.as_slice()?, self.1.as_array(), self.2.as_array());
        let slice = |(&start, &end): (&i64, &i64)| data.get(start as usize..end as usize);
        let slices: Option<_> = starts.iter().zip(ends.iter()).map(slice).collect();
        slices.ok_or_else(|| PyValueError::new_err("a piece lies outside the data"))
    }
}

pub fn buffers(py: Python<'_>, strings: Strings) -> Buffers<'_> {
    (
        strings.data.into_pyarray(py),
        strings.offsets.into_pyarray(py),
    )
}

pub fn check_lengths(mut lengths: impl Iterator<Item = usize>) -> PyResult<()> {
    let first = lengths.next();
    match lengths.all(|length| Some(length) == first) {
        true => Ok(()),
        false => Err(PyValueError::new_err("the columns differ in length")),
    }
}

/// Half a surrogate pair is spelt out with a backslash.
#[pyfunction]
fn from_list<'py>(texts: &Bound<'py, PyAny>) -> PyResult<Buffers<'py>> {
    let mut out = Strings::with_capacity(0, 0);
    for text in texts.try_iter()? {
        // Borrowing the UTF-8 would leave a copy of it in every text that is not ASCII.
        let text = text?.cast_into::<PyString>()?;
        let encoded = text.encode_utf8().or_else(|_| -> PyResult<_> {
            let escaped = text.call_method1("encode", ("utf-8", "backslashreplace"))?;
            Ok(escaped.cast_into::<PyBytes>()?)
        })?;
        out.push(encoded.as_bytes());
    }
    Ok(buffers(texts.py(), out))
}

#[pyfunction]
fn to_list<'py>(py: Python<'py>, texts: Borrowed<'py>) -> PyResult<Bound<'py, PyList>> {
    let decoded = texts
        .view()?
        .iter()
        .map(|text| PyString::from_bytes(py, text));
    PyList::new(py, decoded.collect::<PyResult<Vec<_>>>()?)
}

#[pyfunction]
fn gather<'py>(py: Python<'py>, pieces: Pieces<'py>) -> PyResult<Buffers<'py>> {
    let pieces = pieces.slices()?;
    Ok(buffers(py, py.detach(|| strings::gather(&pieces))))
}

/// The texts without spaces around them, unless none has any, and the rows that are not UTF-8.
#[pyfunction]
fn stripped<'py>(
    py: Python<'py>,
    texts: Borrowed<'py>,
) -> PyResult<(Option<Buffers<'py>>, Vec<usize>)> {
    let texts = texts.view()?;
    let (changed, invalid) = py.detach(|| strings::stripped(texts));
    Ok((changed.map(|texts| buffers(py, texts)), invalid))
}

#[pyfunction]
fn join_lines<'py>(py: Python<'py>, columns: Vec<Borrowed<'py>>) -> PyResult<Buffers<'py>> {
    let columns = columns
        .iter()
        .map(Borrowed::view)
        .collect::<PyResult<Vec<_>>>()?;
    check_lengths(columns.iter().map(|column| column.n_rows()))?;
    Ok(buffers(py, py.detach(|| strings::join_lines(&columns))))
}

#[pyfunction]
fn numbered<'py>(prefix: &str, numbers: PyReadonlyArray1<'py, i64>) -> PyResult<Buffers<'py>> {
    let (py, numbers) = (numbers.py(), numbers.as_slice()?);
    Ok(buffers(
        py,
        py.detach(|| strings::numbered(prefix, numbers)),
    ))
}

#[pyfunction]
fn is_in<'py>(
    py: Python<'py>,
    texts: Borrowed<'py>,
    others: Borrowed<'py>,
) -> PyResult<Out<'py, bool>> {
    let (texts, others) = (texts.view()?, others.view()?);
    Ok(py.detach(|| strings::is_in(texts, others)).into_pyarray(py))
}

#[pyfunction]
fn factorize<'py>(
    py: Python<'py>,
    texts: Borrowed<'py>,
) -> PyResult<(Buffers<'py>, Out<'py, i64>)> {
    let texts = texts.view()?;
    let (values, codes) = py.detach(|| strings::factorize(texts));
    Ok((buffers(py, values), codes.into_pyarray(py)))
}

#[pyfunction]
fn checksums<'py>(py: Python<'py>, texts: Borrowed<'py>) -> PyResult<Out<'py, u16>> {
    let texts = texts.view()?;
    Ok(py.detach(|| strings::checksums(texts)).into_pyarray(py))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(from_list, module)?)?;
    module.add_function(wrap_pyfunction!(to_list, module)?)?;
    module.add_function(wrap_pyfunction!(gather, module)?)?;
    module.add_function(wrap_pyfunction!(stripped, module)?)?;
    module.add_function(wrap_pyfunction!(join_lines, module)?)?;
    module.add_function(wrap_pyfunction!(numbered, module)?)?;
    module.add_function(wrap_pyfunction!(is_in, module)?)?;
    module.add_function(wrap_pyfunction!(factorize, module)?)?;
    module.add_function(wrap_pyfunction!(checksums, module)?)
}
