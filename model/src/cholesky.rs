//! Linear equations with a positive definite matrix.

/// The lower triangular factor, by rows.
pub(crate) struct Cholesky {
    factor: Vec<f64>,
    size: usize,
}

impl Cholesky {
    /// Only the lower triangle of `matrix` is read.
    pub fn new(mut matrix: Vec<f64>, size: usize) -> Self {
        for row in 0..size {
            for column in 0..=row {
                let earlier: f64 = (0..column).map(|k| matrix[row * size + k] * matrix[column * size + k]).sum();
                let rest = matrix[row * size + column] - earlier;
                matrix[row * size + column] =
                    if row == column { rest.max(1e-12).sqrt() } else { rest / matrix[column * size + column] };
            }
        }
        Self { factor: matrix, size }
    }

    pub fn solve(&self, mut values: Vec<f64>) -> Vec<f64> {
        let Self { factor, size } = self;
        for row in 0..*size {
            let earlier: f64 = (0..row).map(|k| factor[row * size + k] * values[k]).sum();
            values[row] = (values[row] - earlier) / factor[row * size + row];
        }
        for row in (0..*size).rev() {
            let later: f64 = (row + 1..*size).map(|k| factor[k * size + row] * values[k]).sum();
            values[row] = (values[row] - later) / factor[row * size + row];
        }
        values
    }

    pub fn inverse(&self) -> Vec<f64> {
        let unit = |row: usize| (0..self.size).map(|column| f64::from(row == column)).collect();
        (0..self.size).flat_map(|row| self.solve(unit(row))).collect()
    }
}
