//! Every form of a value gives it back, and no function panics on any.

use hil_pig_values::formats::binary;
use hil_pig_values::{Builder, Builtin, Call, Caster, Field, Moment, Reader, Site, Type, Value};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};

const TEXTS: [&str; 16] = [
    "",
    "a",
    "é😀",
    "(",
    "(a|b)*",
    "\\p{L}",
    "$1",
    "%5.2f %s",
    "%",
    "yyyy-MM-dd'",
    "2021-03-04",
    "P1M",
    "-08:00",
    "<a><b>1</b></a>",
    "a/b",
    "sum(int)",
];

fn simple() -> impl Strategy<Value = Value> {
    let parsed = |ty: Type, text: &'static str| text.prop_map(move |text| Caster::default().parse(&text, &ty).unwrap());
    prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        prop_oneof![-2..4, any::<i32>(), Just(i32::MIN), Just(i32::MAX)].prop_map(Value::Int),
        prop_oneof![any::<i64>(), Just(i64::MIN)].prop_map(Value::Long),
        any::<f32>().prop_map(Value::from),
        prop_oneof![any::<f64>(), Just(f64::INFINITY)].prop_map(Value::Double),
        parsed(Type::BigInteger, "-?[0-9]{1,30}"),
        parsed(Type::BigDecimal, "-?[0-9]{1,20}\\.[0-9]{1,6}"),
        (-1_i64 << 45..1 << 45, -12..12).prop_map(|(millis, hours)| Moment::new(millis, hours * 3600).into()),
        select(&TEXTS[..]).prop_map(Value::from),
        "\\PC{0,6}".prop_map(Value::from),
        prop::collection::vec(select(&b"\0\xff1(,)"[..]), 0..5).prop_map(Value::Bytes),
    ]
}

fn value() -> impl Strategy<Value = Value> {
    simple().prop_recursive(3, 12, 3, |inner| {
        let tuple = prop::collection::vec(inner.clone(), 0..3).prop_map(Value::Tuple);
        let map = prop::collection::btree_map("[a-c]", inner, 0..3).prop_map(Value::Map);
        prop_oneof![tuple.clone(), prop::collection::vec(tuple, 0..3).prop_map(Value::Bag), map]
    })
}

fn call(builtin: &Builtin, arguments: &[Value]) -> Result<(), String> {
    let fields: Vec<Field> = arguments.iter().map(|value| value.kind().into()).collect();
    let (parameters, result) = builtin.types(&Site { arguments: &fields, constants: arguments, options: &[] })?;
    let column = |(value, ty)| Builder::collect(ty, [Ok(Caster::default().cast(value, ty))].into_iter());
    let arrays = arguments.iter().zip(&parameters).map(column).collect::<Result<Vec<_>, _>>()?;
    let call = Call {
        name: builtin.names[0].to_owned(),
        parameters,
        result: result.ty,
        options: Vec::new(),
        is_spread: false,
        zone: None,
        now: 0,
    };
    assert_eq!(*call.evaluate(&arrays, 1)?.0.data_type(), hil_pig_values::data_type(&call.result), "{}", call.name);
    Ok(())
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..Config::default() })]

    #[test]
    fn bytes_columns_and_bin_storage_give_a_value_back(value in value()) {
        prop_assert_eq!(&Value::unpack(&value.packed()), &value);
        for ty in [value.kind(), Type::Bytes] {
            let column = Builder::collect(&ty, [Ok(Value::Null), Ok(value.clone())].into_iter()).unwrap();
            prop_assert_eq!(&Reader::new(&column, &ty).get(1), &value);
        }
        let (tuple, mut bytes) = (Value::Tuple(vec![value]), Vec::new());
        binary::write(&tuple, &mut bytes);
        prop_assert_eq!(binary::read(&mut &bytes[..bytes.len() - 1]), None);
        prop_assert_eq!(binary::read(&mut &bytes[..]), Some(tuple));
    }

    #[test]
    fn packed_numbers_sort_as_numbers(a in -1e6..1e6_f64, b in -1e6..1e6_f64, digits in 0..4_usize) {
        let texts = [a, b].map(|number| format!("{number:.digits$}"));
        for ty in [Type::Long, Type::Double, Type::BigDecimal] {
            let [a, b] = texts.clone().map(|text| Caster::default().parse(&text, &ty).unwrap());
            prop_assert_eq!(a.key().packed().cmp(&b.key().packed()), a.double().total_cmp(&b.double()));
        }
    }

    #[test]
    fn the_text_of_a_simple_value_reads_as_that_value(value in simple()) {
        prop_assume!(!value.is_null());
        prop_assert_eq!(Caster::default().read(&value.to_bytes(), &value.kind()), value);
    }

    #[test]
    fn every_function_gives_its_type_or_an_error(arguments in prop::collection::vec(prop_oneof![3 => simple(), 1 => value()], 0..5)) {
        for builtin in Builtin::all() {
            prop_assert_ne!(call(builtin, &arguments), Err(String::new()));
        }
    }
}
