//! What the expressions on one batch need work out only once: their common parts, and a text's repeated values.

use std::cell::RefCell;
use std::hash::BuildHasher;
use std::mem::{Discriminant, discriminant};
use std::rc::Rc;

use arrow::array::{Array, ArrayRef, AsArray, MAX_INLINE_VIEW_LEN, UInt32Array};
use arrow::compute::take;
use foldhash::HashMap;
use foldhash::fast::RandomState;
use hashbrown::HashTable;

use super::{Expr, Op};
use crate::failure::Result;

/// On fewer rows, finding what is shared costs more than it saves.
pub(super) const LEAST_ROWS: usize = 256;

/// Finding a text's distinct values costs about as much as one call, so it must save at least so many.
const LEAST_CALLS: usize = 2;

/// A text that hardly repeats in its first rows is taken for one that does not repeat.
const TRIAL_ROWS: usize = 1024;

/// How one node is evaluated.
#[derive(Clone, Copy, Default)]
pub(super) struct Hint {
    /// The same for equal nodes, if there are several.
    pub common: Option<usize>,
    /// The one column that it reads, if that is a text and the node is worth evaluating on its distinct values.
    pub text: Option<usize>,
}

#[derive(Clone, Copy, PartialEq)]
enum Reads {
    Nothing,
    Text(usize),
    More,
}

/// The nodes that are equal to one.
struct Class<'a> {
    first: &'a Expr,
    uses: usize,
    reads: Reads,
    calls: usize,
    /// Whether its values depend on the columns alone, and evaluating it tells nobody.
    is_pure: bool,
}

/// The kind of a node's operator, its column, and the classes of its arguments.
type Shape = (Discriminant<Op>, Option<usize>, Vec<usize>);

#[derive(Default)]
struct Classes<'a> {
    all: Vec<Class<'a>>,
    alike: HashMap<Shape, Vec<usize>>,
    of_node: Vec<(&'a Expr, usize)>,
}

impl<'a> Classes<'a> {
    fn add(&mut self, node: &'a Expr) -> usize {
        let args: Vec<usize> = node.args.iter().map(|arg| self.add(arg)).collect();
        let alike = self.alike.entry((discriminant(&node.op), node.as_column(), args.clone())).or_default();
        let is_equal = |class: &usize| self.all[*class].first.op == node.op && self.all[*class].first.ty == node.ty;
        let class = alike.iter().copied().find(is_equal).unwrap_or_else(|| {
            alike.push(self.all.len());
            self.all.push(Class::new(node, args.iter().map(|&arg| &self.all[arg])));
            args.iter().for_each(|&arg| self.all[arg].uses += 1);
            self.all.len() - 1
        });
        self.of_node.push((node, class));
        class
    }
}

impl<'a> Class<'a> {
    fn new<'b>(node: &'a Expr, args: impl Iterator<Item = &'b Self>) -> Self
    where
        'a: 'b,
    {
        let reads = match node.op {
            Op::Column(slot) if node.ty.is_text() => Reads::Text(slot),
            Op::Column(_) => Reads::More,
            _ => Reads::Nothing,
        };
        let calls = usize::from(matches!(node.op, Op::Call(_) | Op::Translate(_) | Op::Lookup(_) | Op::Digest));
        // A reading counts the cells that it cannot read.
        let is_pure = !matches!(node.op, Op::Variable(_) | Op::Read(_) | Op::User(_) | Op::Pig(_));
        args.fold(Self { first: node, uses: 0, reads, calls, is_pure }, |own, arg| Self {
            reads: match (own.reads, arg.reads) {
                (Reads::Nothing, reads) | (reads, Reads::Nothing) => reads,
                (a, b) if a == b => a,
                _ => Reads::More,
            },
            calls: own.calls.saturating_add(arg.calls),
            is_pure: own.is_pure && arg.is_pure,
            ..own
        })
    }
}

/// By the address of each node that has one.
pub(super) struct Hints(HashMap<*const Expr, Hint>);

impl Hints {
    pub fn new(exprs: &[&Expr]) -> Self {
        let mut classes = Classes::default();
        for expr in exprs {
            let class = classes.add(expr);
            classes.all[class].uses += 1;
        }
        let hint = |&(node, place): &(&Expr, usize)| {
            let class = Some(&classes.all[place]).filter(|class| class.is_pure && class.calls > 0)?;
            let text = if let Reads::Text(slot) = class.reads { Some(slot) } else { None };
            let hint =
                Hint { common: (class.uses > 1).then_some(place), text: text.filter(|_| class.calls >= LEAST_CALLS) };
            Some((std::ptr::from_ref(node), hint))
        };
        Self(classes.of_node.iter().filter_map(hint).collect())
    }

    pub fn of(&self, node: &Expr) -> Hint {
        self.0.get(&std::ptr::from_ref(node)).copied().unwrap_or_default()
    }
}

/// What has been worked out on some rows.
#[derive(Default)]
pub(super) struct Memo {
    /// By [`Hint::common`].
    pub values: RefCell<HashMap<usize, ArrayRef>>,
    /// By column; `None` for one with too few repeats.
    pub distinct: RefCell<HashMap<usize, Option<Rc<Distinct>>>>,
}

/// The distinct values of a text, null among them.
pub(super) struct Distinct {
    pub values: ArrayRef,
    /// The place in `values` of each row's.
    pub places: UInt32Array,
    pub memo: Rc<Memo>,
}

impl Distinct {
    pub fn of(texts: &ArrayRef) -> Result<Option<Rc<Self>>> {
        let (views, state) = (texts.as_string_view(), RandomState::default());
        // A short text lies within its view, so two such views are equal if their texts are.
        let short = |row: usize| Some(views.views()[row]).filter(|&view| view as u32 <= MAX_INLINE_VIEW_LEN);
        let hash =
            |row: usize| short(row).map_or_else(|| state.hash_one(views.value(row)), |view| state.hash_one(view));
        let are_equal = |a: usize, b: usize| match (short(a), short(b)) {
            (None, None) => views.value(a) == views.value(b),
            (a, b) => a == b,
        };
        let (mut known, mut first_rows) = (HashTable::<u32>::with_capacity(TRIAL_ROWS), Vec::new());
        let (mut places, mut null, mut filled) = (Vec::with_capacity(texts.len()), None, 0);
        for row in 0..texts.len() {
            let next = first_rows.len() as u32;
            let place = if views.is_null(row) {
                *null.get_or_insert(next)
            } else {
                filled += 1;
                let first = |place: &u32| first_rows[*place as usize] as usize;
                let entry = known.entry(hash(row), |place| are_equal(first(place), row), |place| hash(first(place)));
                *entry.or_insert(next).get()
            };
            first_rows.extend((place == next).then_some(row as u32));
            places.push(place);
            if row + 1 == TRIAL_ROWS {
                if known.len() > filled - filled / 32 {
                    return Ok(None);
                }
                known.reserve(texts.len() - row, |&place| hash(first_rows[place as usize] as usize));
            }
        }
        // A kernel would take a single value for a constant.
        if first_rows.len() == 1 || known.len() > filled - filled / 8 {
            return Ok(None);
        }
        let places = places.into();
        let values = take(texts, &UInt32Array::from(first_rows), None)?;
        Ok(Some(Self { values, places, memo: Rc::default() }.into()))
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use arrow::array::StringViewArray;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::expr::evaluate_all;
    use crate::functions::Function;
    use crate::types::Type;

    fn text_expr() -> impl Strategy<Value = Expr> {
        let call = |name, args: Vec<Expr>| Expr::new(Op::Call(Function::named(name).unwrap()), args, Type::text());
        let leaf = prop_oneof![4 => (0..2_usize).prop_map(|slot| Expr::column(slot, Type::text())), 1 => Just(Expr::text("k"))];
        leaf.prop_recursive(4, 16, 3, move |inner| {
            prop_oneof![
                (prop::sample::select(&["upper", "digits", "reverse"][..]), inner.clone())
                    .prop_map(move |(name, text)| call(name, vec![text])),
                (inner.clone(), inner.clone()).prop_map(move |(a, b)| call("||", vec![a, b])),
                (inner.clone(), inner.clone()).prop_map(|(a, b)| a.or_else(b)),
                (inner.clone(), inner.clone(), inner).prop_map(|(test, a, b)| Expr::new(
                    Op::Case,
                    [test.null_test(), a, b],
                    Type::text()
                )),
            ]
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn a_batch_gives_what_its_parts_give_with_nothing_shared(
            exprs in prop::collection::vec(text_expr(), 1..6),
            cells in prop::collection::vec(prop::option::of("[ab1]{1,3}"), 8 * LEAST_ROWS),
        ) {
            let rows = cells.len() / 2;
            let columns: Vec<ArrayRef> = cells.chunks(rows).map(|cells| Arc::new(StringViewArray::from(cells.to_vec())) as _).collect();
            let whole = evaluate_all(&exprs.iter().collect::<Vec<_>>(), &columns, rows).unwrap();
            for start in (0..rows).step_by(LEAST_ROWS / 2) {
                let part: Vec<_> = columns.iter().map(|column| column.slice(start, LEAST_ROWS / 2)).collect();
                for (expr, whole) in exprs.iter().zip(&whole) {
                    prop_assert_eq!(&expr.evaluate(&part, LEAST_ROWS / 2).unwrap(), &whole.slice(start, LEAST_ROWS / 2));
                }
            }
        }
    }
}
