//! Visiting every node of a program.

use super::{Comparison, Number, Operand, Program, Score, Test};
use crate::Fallback;

#[derive(Clone, Copy)]
pub(crate) enum Node<'a> {
    Test(&'a Test),
    Number(&'a Number),
}

impl Program {
    /// The columns that it reads, some more than once.
    pub fn operands(&self, fallback: &dyn Fallback) -> Vec<Operand> {
        let own = self.nodes().into_iter().flat_map(|node| match node {
            Node::Test(&Test::Equal(a, b))
            | Node::Number(
                &(Number::Texts(_, a, b)
                | Number::Wording(_, a, b)
                | Number::Sets(_, _, a, b)
                | Number::Words(_, _, a, b)),
            ) => {
                vec![a, b]
            }
            Node::Test(&Test::Flag(operand)) | Node::Number(&Number::Value(operand)) => vec![operand],
            Node::Test(&Test::Fallback(id)) | Node::Number(&Number::Fallback(id)) => fallback.operands(id),
            _ => Vec::new(),
        });
        own.chain(self.subjects().chain(self.counts()).flat_map(<[Operand; 2]>::from)).collect()
    }

    fn comparisons(&self) -> &[Comparison] {
        if let Some(Score::Model(model)) = &self.score { &model.comparisons } else { &[] }
    }

    pub(crate) fn subjects(&self) -> impl Iterator<Item = (Operand, Operand)> {
        self.comparisons().iter().filter_map(|comparison| comparison.subject)
    }

    pub(crate) fn counts(&self) -> impl Iterator<Item = (Operand, Operand)> {
        self.comparisons().iter().filter_map(|comparison| comparison.counts)
    }

    pub(crate) fn nodes(&self) -> Vec<Node<'_>> {
        let mut pending: Vec<Node> =
            self.rules.iter().chain(&self.checks).chain(&self.review).map(Node::Test).collect();
        match &self.score {
            Some(Score::Formula(formula)) => pending.push(Node::Number(formula)),
            Some(Score::Model(model)) => {
                let levels = model.comparisons.iter().flat_map(|comparison| &comparison.levels);
                pending.extend(levels.map(|level| Node::Test(&level.test)));
            }
            None => {}
        }
        descendants(pending)
    }
}

impl Test {
    /// Whether it is just a comparison of the score with a number.
    pub fn is_score_threshold(&self) -> bool {
        let Self::Compare(_, a, b) = self else { return false };
        matches!((&**a, &**b), (Number::Score, Number::Constant(_)) | (Number::Constant(_), Number::Score))
    }

    pub fn uses_score(&self) -> bool {
        // What a fallback reads is not known here.
        descendants(vec![Node::Test(self)]).iter().any(|node| {
            matches!(node, Node::Number(Number::Score | Number::Fallback(_)) | Node::Test(Test::Fallback(_)))
        })
    }
}

fn descendants(mut pending: Vec<Node>) -> Vec<Node> {
    let mut nodes = Vec::new();
    while let Some(node) = pending.pop() {
        nodes.push(node);
        match node {
            Node::Test(Test::Not(test) | Test::IfNull(test, _)) => pending.push(Node::Test(test)),
            Node::Test(Test::All(tests) | Test::Any(tests)) => pending.extend(tests.iter().map(Node::Test)),
            Node::Test(Test::Compare(_, a, b))
            | Node::Number(Number::Numbers(_, a, b) | Number::Arithmetic(_, a, b)) => {
                pending.extend([Node::Number(a), Node::Number(b)]);
            }
            Node::Number(Number::Case(branches, otherwise)) => {
                pending.extend(branches.iter().flat_map(|(test, value)| [Node::Test(test), Node::Number(value)]));
                pending.push(Node::Number(otherwise));
            }
            _ => {}
        }
    }
    nodes
}
