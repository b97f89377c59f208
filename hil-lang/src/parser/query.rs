//! `select`, with `from` or `fuse from`.

use super::{Parsed, Parser};
use crate::ast::{
    Expr, ExprKind, FromItem, FromSource, Fuse, JoinKind, Mapping, Name, Query, QueryBody, RelationRef, SelectItem,
    SortKey,
};
use crate::lexer::TokenKind;
use crate::names::function_key;

const RELATION_OPERATORS: [&str; 11] = [
    "lineage",
    "mergedlineage",
    "conflicts",
    "accuracy",
    "review",
    "outerunion",
    "minimumunion",
    "complementunion",
    "fulldisjunction",
    "merge",
    "prioritizedmerge",
];

impl Parser {
    pub(super) fn query(&mut self) -> Parsed<Query> {
        let start = self.span();
        self.expect_word("select")?;
        let distinct = self.eat_word("distinct");
        let items = self.select_items()?;
        let body =
            if self.eat_word("fuse") { QueryBody::Fuse(self.fuse()?) } else { QueryBody::Mapping(self.mapping()?) };
        let order_by = if self.eat_phrase("order", &["by"])? { self.separated(Self::sort_key)? } else { Vec::new() };
        let limit = self.expression_after("limit")?;
        Ok(Query { distinct, items, body, order_by, limit, span: self.since(start) })
    }

    pub(super) fn select_items(&mut self) -> Parsed<Vec<SelectItem>> {
        let items = self.separated(Self::select_item)?;
        for item in &items {
            match item {
                SelectItem::Value { value: Expr { kind: ExprKind::Record(_), .. }, .. } if items.len() == 1 => {}
                SelectItem::Value { value, alias: None } => self.name_column_after(value),
                _ => {}
            }
        }
        Ok(items)
    }

    fn name_column_after(&mut self, value: &Expr) {
        match &value.kind {
            ExprKind::Name(_) | ExprKind::Field(..) => {}
            ExprKind::Call { name, arguments, .. }
                if function_key(&name.text) == "resolve" && !arguments.is_empty() =>
            {
                self.name_column_after(&arguments[0]);
            }
            _ => self.verbatim.push(value.span),
        }
    }

    fn select_item(&mut self) -> Parsed<SelectItem> {
        let start = self.span();
        if self.eat_symbol("*") {
            return Ok(SelectItem::Star { of: None, span: start });
        }
        let value = self.expression()?;
        if self.eat_symbol(".") {
            self.expect_symbol("*")?;
            return Ok(SelectItem::Star { of: Some(value), span: self.since(start) });
        }
        let alias = self.eat_word("as").then(|| self.label("a name for the column")).transpose()?;
        Ok(SelectItem::Value { value, alias })
    }

    fn mapping(&mut self) -> Parsed<Mapping> {
        let from = if self.eat_word("from") { self.joined_items()? } else { Vec::new() };
        let filter = self.expression_after("where")?;
        let group_by = if self.eat_phrase("group", &["by"])? { self.separated(Self::expression)? } else { Vec::new() };
        Ok(Mapping { from, filter, group_by, having: self.expression_after("having")? })
    }

    fn fuse(&mut self) -> Parsed<Fuse> {
        let keep_all = self.eat_word("all");
        self.expect_word("from")?;
        let from = self.separated(|parser| parser.aliased_item(JoinKind::Inner))?;
        let filter = self.expression_after("where")?;
        if !self.eat_phrase("fuse", &["by"])? {
            return Err(self.expected("`fuse by`"));
        }
        self.expect_symbol("(")?;
        let by = self.until(")", Self::expression)?;
        by.iter().for_each(|id| self.name_column_after(id));
        let on_order = if self.eat_phrase("on", &["order"])? { self.separated(Self::sort_key)? } else { Vec::new() };
        Ok(Fuse { keep_all, from, filter, by, on_order })
    }

    fn joined_items(&mut self) -> Parsed<Vec<FromItem>> {
        let mut items = vec![self.aliased_item(JoinKind::Inner)?];
        loop {
            if self.eat_symbol(",") || self.eat_phrase("cross", &["join"])? {
                items.push(self.aliased_item(JoinKind::Inner)?);
            } else if let Some(join) = self.join_kind()? {
                let mut item = self.aliased_item(join)?;
                if matches!(item.source, FromSource::Relation(_)) || self.is_word(0, "on") {
                    self.expect_word("on")?;
                    item.on = Some(self.expression()?);
                }
                items.push(item);
            } else {
                return Ok(items);
            }
        }
    }

    fn join_kind(&mut self) -> Parsed<Option<JoinKind>> {
        if self.eat_word("join") || self.eat_phrase("inner", &["join"])? {
            return Ok(Some(JoinKind::Inner));
        }
        for (word, kind) in [("left", JoinKind::Left), ("right", JoinKind::Right), ("full", JoinKind::Full)] {
            if self.eat_word(word) {
                self.eat_word("outer");
                self.expect_word("join")?;
                return Ok(Some(kind));
            }
        }
        Ok(None)
    }

    fn aliased_item(&mut self, join: JoinKind) -> Parsed<FromItem> {
        let source = if self.at_relation() {
            FromSource::Relation(self.relation()?)
        } else {
            FromSource::Elements(self.expression()?)
        };
        Ok(FromItem { source, alias: self.alias()?, join, on: None })
    }

    /// Tells a relation from a list to unnest, such as `x.items` or `split(x.tags, ';')`.
    fn at_relation(&self) -> bool {
        match self.peek() {
            TokenKind::Word(word) if self.is_symbol(1, "(") => {
                RELATION_OPERATORS.contains(&function_key(word).as_str())
            }
            TokenKind::Word(_) | TokenKind::Quoted(_) => !self.is_symbol(1, ".") && !self.is_symbol(1, "!"),
            _ => self.is_symbol(0, "(") && self.is_word(1, "select"),
        }
    }

    pub(super) fn alias(&mut self) -> Parsed<Option<Name>> {
        // `wher a.x` is a misspelt clause, not an alias followed by a stray name.
        let then_a_path = matches!(self.token(1).kind, TokenKind::Word(_)) && self.is_symbol(2, ".");
        let is_name = matches!(self.peek(), TokenKind::Word(_) | TokenKind::Quoted(_)) && !self.at_clause();
        let starts_clause = super::CLAUSE_WORDS.iter().any(|word| self.is_word(1, word));
        if self.eat_word("as") || is_name && (starts_clause || !then_a_path) {
            return self.name("an alias").map(Some);
        }
        Ok(None)
    }

    pub(super) fn relation(&mut self) -> Parsed<RelationRef> {
        let relation = self.nested(|parser| {
            if parser.eat_symbol("(") {
                let query = parser.query()?;
                parser.expect_symbol(")")?;
                return Ok(RelationRef::Query(Box::new(query)));
            }
            let name = parser.name("a relation")?;
            if !parser.eat_symbol("(") {
                return Ok(RelationRef::Named(name));
            }
            let arguments = parser.separated(Self::relation)?;
            let on = if parser.eat_word("on") { parser.column_names()? } else { Vec::new() };
            parser.expect_symbol(")")?;
            Ok(RelationRef::Operator { span: parser.since(name.span), name, arguments, on })
        })?;
        self.verbatim.push(relation.span());
        Ok(relation)
    }

    fn column_names(&mut self) -> Parsed<Vec<Name>> {
        let column = |parser: &mut Self| parser.name("a column");
        if self.eat_symbol("(") { self.until(")", column) } else { self.separated(column) }
    }

    pub(super) fn sort_key(&mut self) -> Parsed<SortKey> {
        let value = self.disjunction()?;
        let descending = !self.eat_word("asc") && self.eat_word("desc");
        Ok(SortKey { value, descending })
    }
}
