//! Schemas and types.

use super::{Parsed, Parser};
use crate::Diagnostic;
use crate::pig::lexer::Token;
use crate::pig::{Field, Type};

impl Parser<'_> {
    /// What follows `AS`.
    pub(super) fn schema(&mut self) -> Parsed<Vec<Field>> {
        if !self.eat("(") {
            return Ok(vec![self.field()?]);
        }
        let fields = if self.at(")") { Vec::new() } else { self.fields()? };
        self.until(")", |parser| Err::<(), _>(parser.expected("`,` or `)`")))?;
        Ok(fields)
    }

    pub(super) fn fields(&mut self) -> Parsed<Vec<Field>> {
        let mut names = std::collections::HashSet::new();
        self.separated(|parser| {
            let (span, field) = (parser.span(), parser.field()?);
            match field.name.clone().filter(|name| !names.insert(name.clone())) {
                Some(name) => Err(Diagnostic::error(format!("the schema has the name `{name}` twice")).at(span)),
                None => Ok(field),
            }
        })
    }

    fn field(&mut self) -> Parsed<Field> {
        if (self.at_explicit_type() || !matches!(self.token, Token::Word(_))) && !self.next().at(":") {
            return Ok(self.ty()?.into());
        }
        let name = self.word("the name of a field")?.text;
        Ok(Field::named(name, self.after(":", Self::ty)?.unwrap_or_default()))
    }

    pub(super) fn at_explicit_type(&self) -> bool {
        let opens = |(keyword, bracket): (&str, &str)| self.at(keyword) && self.next().at(bracket);
        matches!(&self.token, Token::Word(word) if Type::simple(word).is_some())
            || [("tuple", "("), ("bag", "{"), ("map", "[")].into_iter().any(opens)
    }

    pub(super) fn ty(&mut self) -> Parsed<Type> {
        self.nested(|parser| {
            if let Some(simple) = Type::SIMPLE.into_iter().find(|ty| parser.eat(ty.name())) {
                return Ok(simple);
            }
            let kind = [("tuple", "("), ("bag", "{"), ("map", "[")].into_iter().find(|(word, _)| parser.eat(word));
            if let Some((_, bracket)) = kind.filter(|(_, bracket)| !parser.at(bracket)) {
                return Err(parser.expected(&format!("`{bracket}`")));
            }
            if parser.at("(") {
                Ok(Type::Tuple(parser.schema()?))
            } else if parser.eat("{") {
                let tuple = if parser.at("}") { Type::Tuple(Vec::new()).into() } else { parser.field()? };
                if !matches!(tuple.ty, Type::Tuple(_)) {
                    return Err(parser.expected("a tuple").hint("a bag holds tuples, as in `{(name: chararray)}`"));
                }
                let name = tuple.name.filter(|name| !name.eq_ignore_ascii_case("null"));
                parser.expect("}").map(|()| Type::Bag(Box::new(Field { name, ..tuple })))
            } else if parser.eat("[") {
                let values = if parser.at("]") { Type::Bytes } else { parser.field()?.ty };
                parser.expect("]").map(|()| Type::map(values))
            } else {
                Err(parser.expected("a type"))
            }
        })
    }
}
