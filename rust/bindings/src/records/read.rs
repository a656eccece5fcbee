//! Cutting text into records, and parsing them.

use dsgc_records::cut::{self, Span};
use dsgc_records::delimited::{self, Dialect};
use dsgc_records::json::{self, Field};
use numpy::{IntoPyArray, PyReadonlyArray1};
use pyo3::prelude::*;

use super::strings::{Buffers, Out, Pieces, buffers};

/// Finds records: lines, or with a `separator` the rows of a table, of which the first is its header.
#[pyclass(module = "dsgc_fast._native.records")]
struct Cutter(cut::Cutter);

#[pymethods]
impl Cutter {
    #[new]
    #[pyo3(signature = (line, separator=None, quotes=true, comments=Vec::new()))]
    fn new(line: usize, separator: Option<char>, quotes: bool, comments: Vec<String>) -> Self {
        Self(match separator {
            Some(mark) => cut::Cutter::delimited(line, Dialect::new(mark, quotes), comments),
            None => cut::Cutter::lines(line),
        })
    }

    /// The number of the next line.
    #[getter]
    fn line(&self) -> usize {
        self.0.line()
    }

    /// Six numbers for each record, as `text_stream.SPAN` names them, and the bytes used up.
    fn cut<'py>(
        &mut self,
        data: PyReadonlyArray1<'py, u8>,
        is_last: bool,
        max_rows: usize,
        max_bytes: usize,
    ) -> PyResult<(Out<'py, i64>, usize)> {
        let (py, data) = (data.py(), data.as_slice()?);
        let (numbers, used) = py.detach(|| {
            let (spans, used) = self.0.cut(data, is_last, max_rows, max_bytes);
            let numbers = |s: Span| {
                [
                    s.start,
                    s.end,
                    s.lines[0],
                    s.lines[1],
                    s.n_cells,
                    s.note as usize,
                ]
                .map(|n| n as i64)
            };
            (Vec::from_iter(spans.into_iter().flat_map(numbers)), used)
        });
        Ok((numbers.into_pyarray(py), used))
    }

    /// After the last record: lines that stray quotes may have merged, and whether that is sure.
    fn doubt(&self) -> Option<([usize; 2], bool)> {
        self.0.doubt()
    }
}

/// The columns at `positions`, which must rise, and the records that are not UTF-8.
#[pyfunction]
fn parse_delimited<'py>(
    py: Python<'py>,
    records: Pieces<'py>,
    separator: char,
    quotes: bool,
    positions: Vec<usize>,
) -> PyResult<(Vec<Buffers<'py>>, Vec<usize>)> {
    let (records, dialect) = (records.slices()?, Dialect::new(separator, quotes));
    let (columns, invalid) = py.detach(|| delimited::parse(&records, dialect, &positions));
    Ok((
        columns
            .into_iter()
            .map(|cells| buffers(py, cells))
            .collect(),
        invalid,
    ))
}

/// A field's cells, its values' sources if it is typed, and whether any record has it.
type Column<'py> = (Buffers<'py>, Option<Buffers<'py>>, bool);
type Path = Vec<String>;

/// The columns, the irregular records and the paths of the keys.
#[pyfunction]
fn parse_json<'py>(
    py: Python<'py>,
    records: Pieces<'py>,
    fields: Vec<(String, Path, bool)>,
    marks: Vec<[String; 2]>,
    depth: usize,
) -> PyResult<(Vec<Column<'py>>, Vec<usize>, Vec<Path>)> {
    let records = records.slices()?;
    let fields =
        Vec::from_iter(
            fields
                .into_iter()
                .map(|(name, path, typed)| Field { name, path, typed }),
        );
    let parsed = py.detach(|| json::parse(&records, &fields, &marks, depth));
    let columns = parsed.columns.into_iter().map(|column| {
        let sources = column.sources.map(|sources| buffers(py, sources));
        (buffers(py, column.cells), sources, column.seen)
    });
    Ok((columns.collect(), parsed.irregular, parsed.paths))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Cutter>()?;
    module.add_function(wrap_pyfunction!(parse_delimited, module)?)?;
    module.add_function(wrap_pyfunction!(parse_json, module)?)
}
