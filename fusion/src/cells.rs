//! A column of any type as bytes that are equal, and ordered, as its values are.

use arrow::array::{Array, ArrayRef, AsArray, MAX_INLINE_VIEW_LEN, StringViewArray};
use arrow::buffer::NullBuffer;
use arrow::compute::cast;
use arrow::datatypes::{DataType, Int64Type};
use arrow::row::{RowConverter, Rows, SortField};

use crate::Result;

pub(crate) struct Cells {
    values: Values,
    nulls: Option<NullBuffer>,
}

enum Values {
    Texts(StringViewArray),
    /// Truths, integers or times.
    Fixed(Vec<[u8; 8]>),
    Encoded(Rows),
}

impl Cells {
    pub fn new(column: &ArrayRef) -> Result<Self> {
        match column.as_string_view_opt() {
            Some(texts) => Ok(Self { values: Values::Texts(texts.clone()), nulls: texts.nulls().cloned() }),
            None if matches!(
                column.data_type(),
                DataType::Boolean | DataType::Int64 | DataType::Date32 | DataType::Timestamp(..)
            ) =>
            {
                let numbers = cast(column, &DataType::Int64)?;
                let bytes =
                    numbers.as_primitive::<Int64Type>().values().iter().map(|number| (number ^ i64::MIN).to_be_bytes());
                Ok(Self { values: Values::Fixed(bytes.collect()), nulls: column.nulls().cloned() })
            }
            None => Self::encode(std::slice::from_ref(column)),
        }
    }

    /// Several columns as one, which is null where any of them is.
    pub fn of_all(columns: &[ArrayRef]) -> Result<Self> {
        if let [column] = columns { Self::new(column) } else { Self::encode(columns) }
    }

    fn encode(columns: &[ArrayRef]) -> Result<Self> {
        let fields = columns.iter().map(|column| SortField::new(column.data_type().clone())).collect();
        let nulls = columns
            .iter()
            .fold(None, |nulls, column| NullBuffer::union(nulls.as_ref(), column.logical_nulls().as_ref()));
        Ok(Self { values: Values::Encoded(RowConverter::new(fields)?.convert_columns(columns)?), nulls })
    }

    #[inline]
    pub fn is_present(&self, row: u32) -> bool {
        self.nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row as usize))
    }

    #[inline]
    pub fn get(&self, row: u32) -> Option<&[u8]> {
        self.is_present(row).then(|| match &self.values {
            Values::Texts(texts) => texts.value(row as usize).as_bytes(),
            Values::Fixed(numbers) => &numbers[row as usize][..],
            Values::Encoded(rows) => rows.row(row as usize).data(),
        })
    }

    /// Whether two rows have one value, or are both null.
    #[inline]
    pub fn are_equal(&self, a: u32, b: u32) -> bool {
        if let Values::Texts(texts) = &self.values
            && self.is_present(a)
            && self.is_present(b)
        {
            // A view starts with its text's length and first bytes, and holds all of a short text.
            let (a, b) = (texts.views()[a as usize], texts.views()[b as usize]);
            if a == b || a as u64 != b as u64 || a as u32 <= MAX_INLINE_VIEW_LEN {
                return a == b;
            }
        }
        self.get(a) == self.get(b)
    }

    /// `None` also where the column is not text.
    pub fn text(&self, row: u32) -> Option<&str> {
        match &self.values {
            Values::Texts(texts) if self.is_present(row) => Some(texts.value(row as usize)),
            _ => None,
        }
    }

    /// A number for each of `rows`: 0 for null, and for a value one more than the place of the first row that has it.
    pub fn codes(&self, rows: &[u32]) -> Vec<u32> {
        const FEW: usize = 16;
        if rows.len() > FEW {
            return self.codes_by_hashing(rows);
        }
        let first = |row| rows.iter().position(|&other| self.are_equal(row, other)).map_or(0, |place| place as u32 + 1);
        rows.iter().map(|&row| if self.is_present(row) { first(row) } else { 0 }).collect()
    }

    /// Sorting by hash keeps to the cache at sizes where a hash table does not.
    fn codes_by_hashing(&self, rows: &[u32]) -> Vec<u32> {
        let hashed = rows.iter().zip(0..).filter_map(|(&row, place)| {
            self.get(row).map(|value| (xxhash_rust::xxh3::xxh3_128(value) >> 32) << 32 | place)
        });
        let mut hashed: Vec<u128> = hashed.collect();
        hashed.sort_unstable();
        // With 96 bits, a billion values collide with a chance of one in a hundred billion.
        let mut codes = vec![0; rows.len()];
        for equals in hashed.chunk_by(|a, b| a >> 32 == b >> 32) {
            equals.iter().for_each(|&entry| codes[entry as u32 as usize] = equals[0] as u32 + 1);
        }
        codes
    }
}
