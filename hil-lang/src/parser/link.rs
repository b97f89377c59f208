//! `create link` and `create entity`.

use super::{Parsed, Parser};
use crate::ast::{
    Best, BlockKey, Cardinality, Compare, Comparison, Entity, Level, Link, LinkSide, Linkage, Named, RelationRef,
    Scoring,
};
use crate::lexer::TokenKind;
use crate::{Diagnostic, Span};

impl Parser {
    pub(super) fn link(&mut self) -> Parsed<Link> {
        let name = self.name("a name for the link")?;
        let select = self.eat_phrase("as", &["select"])?.then(|| self.select_items()).transpose()?;
        self.expect_word("from")?;
        let left = self.link_side()?;
        self.expect_symbol(",")?;
        let right = self.link_side()?;
        let blocks = if self.eat_phrase("block", &["by"])? { self.separated(Self::block_key)? } else { Vec::new() };
        let scoring = self.scoring()?;
        self.expect_word("match")?;
        self.expect_word("using")?;
        let rules = self.separated(Self::rule)?;
        let mut checks = Vec::new();
        while self.eat_word("check") {
            checks.extend(self.separated(Self::expression)?);
        }
        let review = self.eat_phrase("review", &["when"])?.then(|| self.expression()).transpose()?;
        let cardinality = self.eat_word("cardinality").then(|| self.cardinality()).transpose()?;
        let has_exception = cardinality.is_some() && self.eat_word("except");
        let exempt_rule = has_exception.then(|| self.label("the name of a rule")).transpose()?;
        let best = self.best()?;
        if self.at_any_word(&["block", "score", "compare", "check", "review", "cardinality"]) {
            let order =
                "`block by`, `score` or `compare`, `match using`, `check`, `review when`, `cardinality` or `best`";
            return Err(Diagnostic::error("this clause is out of order")
                .at(self.span())
                .hint(format!("the order is {order}")));
        }
        Ok(Link { name, select, left, right, blocks, scoring, rules, checks, review, cardinality, exempt_rule, best })
    }

    fn best(&mut self) -> Parsed<Option<Best>> {
        let span = self.span();
        let Some(count) = self.expression_after("best")? else { return Ok(None) };
        let lead = self.expression_after("lead")?;
        let rivals_by = self.eat_phrase("rivals", &["by"])?.then(|| self.expression()).transpose()?;
        let decisions = self.eat_word("decisions").then(|| self.relation()).transpose()?;
        Ok(Some(Best { count, lead, rivals_by, decisions, span }))
    }

    fn link_side(&mut self) -> Parsed<LinkSide> {
        let relation = self.relation()?;
        match (self.alias()?, &relation) {
            (Some(alias), _) => Ok(LinkSide { relation, alias }),
            (None, RelationRef::Named(name)) => Ok(LinkSide { alias: name.clone(), relation }),
            (None, _) => Err(self.expected("an alias")),
        }
    }

    fn block_key(&mut self) -> Parsed<BlockKey> {
        Ok(BlockKey { key: self.expression()?, max: self.expression_after("max")? })
    }

    fn rule(&mut self) -> Parsed<Named> {
        if self.at_label() {
            return self.named();
        }
        Err(self.expected("a rule's name and `:`").hint("each rule has a name, as in `by_email: a.email = b.email`"))
    }

    fn scoring(&mut self) -> Parsed<Option<Scoring>> {
        if let Some(score) = self.expression_after("score")? {
            return Ok(Some(Scoring::Expression(score)));
        }
        let span = self.span();
        if !self.eat_word("compare") {
            return Ok(None);
        }
        let comparisons = self.separated(Self::comparison)?;
        let (mut prior, mut about) = (None, None);
        if self.eat_word("prior") {
            about = Some(self.span()).filter(|_| self.eat_word("about"));
            prior = Some(self.expression()?);
        }
        let labels = self.eat_word("labels").then(|| self.relation()).transpose()?;
        Ok(Some(Scoring::Compare(Compare { comparisons, prior, about, labels, span })))
    }

    fn comparison(&mut self) -> Parsed<Comparison> {
        let name = self.label("a column to compare")?;
        let role = self.eat_word("as").then(|| self.name("a role")).transpose()?;
        let by_degree = self.eat_phrase("by", &["degree"])?;
        self.expect_symbol(":")?;
        let mut levels = vec![self.level()?];
        while self.eat_symbol("|") {
            if levels.last().is_some_and(|level| level.condition.is_none()) {
                return Err(Diagnostic::error("no level can follow `else`").at(self.span()));
            }
            levels.push(self.level()?);
        }
        Ok(Comparison { name, role, by_degree, levels })
    }

    fn level(&mut self) -> Parsed<Level> {
        let start = self.span();
        let condition = (!self.eat_word("else")).then(|| self.expression()).transpose()?;
        let mut by_frequency = self.eat_phrase("by", &["frequency"])?;
        let weight = self.eat_symbol("=>").then(|| self.expression()).transpose()?;
        by_frequency |= self.eat_phrase("by", &["frequency"])?;
        Ok(Level { condition, by_frequency, weight, span: self.since(start) })
    }

    fn cardinality(&mut self) -> Parsed<(Cardinality, Span)> {
        let start = self.span();
        let one = |ahead| self.token(ahead).kind == TokenKind::Int(1);
        let cardinality = match (one(0), one(2)) {
            (true, true) => Some(Cardinality::OneToOne),
            (true, false) if self.is_word(2, "n") => Some(Cardinality::OneToMany),
            (false, true) if self.is_word(0, "n") => Some(Cardinality::ManyToOne),
            _ => None,
        };
        let cardinality = cardinality.filter(|_| self.is_symbol(1, ":"));
        let cardinality = cardinality.ok_or_else(|| self.expected("`1:1`, `1:N` or `N:1`"))?;
        for _ in 0..3 {
            self.advance();
        }
        Ok((cardinality, self.since(start)))
    }

    pub(super) fn entity(&mut self) -> Parsed<Entity> {
        let name = self.name("a name for the entity")?;
        let key = self.eat_word("key").then(|| self.label("a name for the id column")).transpose()?;
        self.expect_word("from")?;
        let links = self.separated(|parser| parser.name("a link"))?;
        let linkage = if self.eat_phrase("cluster", &["by"])? { self.linkage()? } else { Linkage::Connected };
        let one_per_source = self.eat_phrase("one", &["per", "source"])?;
        let abstains = self.eat_word("abstain");
        let decisions = self.eat_word("decisions").then(|| self.relation()).transpose()?;
        let earlier_ids = self.eat_phrase("ids", &["from"])?.then(|| self.relation().map(Box::new)).transpose()?;
        Ok(Entity { name, key, links, linkage, one_per_source, abstains, decisions, earlier_ids })
    }

    fn linkage(&mut self) -> Parsed<Linkage> {
        if self.eat_word("connected") {
            return Ok(Linkage::Connected);
        }
        let linkage = if self.eat_word("average") {
            Linkage::Average
        } else if self.eat_word("consensus") {
            Linkage::Consensus
        } else {
            return Err(self.expected("`connected`, `average` or `consensus`"));
        };
        self.expect_symbol(">=")?;
        self.expression().map(linkage)
    }
}
