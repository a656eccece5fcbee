//! Checked views of CSR matrices.
