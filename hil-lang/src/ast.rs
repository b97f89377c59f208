//! The syntax tree of a rule file.

use crate::Span;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Script {
    pub statements: Vec<Statement>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Name {
    pub text: String,
    pub span: Span,
}

/// `name: value`, in a record, an index key, a list of options or a list of rules.
#[derive(Clone, Debug, PartialEq)]
pub struct Named {
    pub name: Name,
    pub value: Expr,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Statement {
    pub kind: StatementKind,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub enum StatementKind {
    Param(Named),
    Import(Name),
    Define(Function),
    /// Functions in Jaql's notation, inside `@jaql{ }` or not.
    Jaql(Vec<Function>),
    /// Where the text inside `@pig{ }` is. It is parsed once its parameters are known.
    Pig(Span),
    Load(Load),
    Store(Store),
    Dump(RelationRef),
    Select(Query),
    Insert(Insert),
    Link(Box<Link>),
    Entity(Entity),
    /// A condition for `hil test`.
    Expect(Expr),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Function {
    pub name: Name,
    pub parameters: Vec<Name>,
    pub body: Expr,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Load {
    pub name: Name,
    pub path: Expr,
    pub key: Option<Name>,
    pub options: Vec<Named>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Store {
    pub relation: RelationRef,
    pub path: Expr,
    pub options: Vec<Named>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Insert {
    pub target: Name,
    /// The key of `Index![id: e]`.
    pub index_key: Option<Vec<Named>>,
    pub query: Query,
}

#[derive(Clone, Debug, PartialEq)]
pub enum RelationRef {
    Named(Name),
    /// `lineage(F)`, `merge(A, B on id)` and the like.
    Operator {
        name: Name,
        arguments: Vec<RelationRef>,
        on: Vec<Name>,
        span: Span,
    },
    Query(Box<Query>),
}

impl RelationRef {
    pub fn span(&self) -> Span {
        match self {
            Self::Named(name) => name.span,
            Self::Operator { span, .. } => *span,
            Self::Query(query) => query.span,
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Query {
    pub distinct: bool,
    pub items: Vec<SelectItem>,
    pub body: QueryBody,
    pub order_by: Vec<SortKey>,
    pub limit: Option<Expr>,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub enum QueryBody {
    Mapping(Mapping),
    Fuse(Fuse),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Mapping {
    pub from: Vec<FromItem>,
    pub filter: Option<Expr>,
    pub group_by: Vec<Expr>,
    pub having: Option<Expr>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Fuse {
    /// `fuse all from`.
    pub keep_all: bool,
    pub from: Vec<FromItem>,
    pub filter: Option<Expr>,
    pub by: Vec<Expr>,
    pub on_order: Vec<SortKey>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum SelectItem {
    /// `*`, or `alias.*`.
    Star {
        of: Option<Expr>,
        span: Span,
    },
    Value {
        value: Expr,
        alias: Option<Name>,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub struct FromItem {
    pub source: FromSource,
    pub alias: Option<Name>,
    pub join: JoinKind,
    pub on: Option<Expr>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum FromSource {
    Relation(RelationRef),
    /// A list to unnest, such as `x.items`.
    Elements(Expr),
}

impl FromSource {
    pub fn span(&self) -> Span {
        match self {
            Self::Relation(relation) => relation.span(),
            Self::Elements(list) => list.span,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JoinKind {
    Inner,
    Left,
    Right,
    Full,
}

#[derive(Clone, Debug, PartialEq)]
pub struct SortKey {
    pub value: Expr,
    pub descending: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Link {
    pub name: Name,
    pub select: Option<Vec<SelectItem>>,
    pub left: LinkSide,
    pub right: LinkSide,
    pub blocks: Vec<BlockKey>,
    pub scoring: Option<Scoring>,
    pub rules: Vec<Named>,
    pub checks: Vec<Expr>,
    pub review: Option<Expr>,
    pub cardinality: Option<(Cardinality, Span)>,
    /// `except rule`, after the cardinality.
    pub exempt_rule: Option<Name>,
    pub best: Option<Best>,
}

/// `best count [lead least] [rivals by value] [decisions Relation]`.
#[derive(Clone, Debug, PartialEq)]
pub struct Best {
    pub count: Expr,
    pub lead: Option<Expr>,
    pub rivals_by: Option<Expr>,
    pub decisions: Option<RelationRef>,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub struct LinkSide {
    pub relation: RelationRef,
    pub alias: Name,
}

#[derive(Clone, Debug, PartialEq)]
pub struct BlockKey {
    pub key: Expr,
    pub max: Option<Expr>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Scoring {
    Expression(Expr),
    Compare(Compare),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Compare {
    pub comparisons: Vec<Comparison>,
    pub prior: Option<Expr>,
    /// The word in `prior about p`, which makes what is written a starting point.
    pub about: Option<Span>,
    pub labels: Option<RelationRef>,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Comparison {
    pub name: Name,
    pub role: Option<Name>,
    pub by_degree: bool,
    pub levels: Vec<Level>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Level {
    /// `None` is `else`.
    pub condition: Option<Expr>,
    pub by_frequency: bool,
    pub weight: Option<Expr>,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cardinality {
    OneToOne,
    OneToMany,
    ManyToOne,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Entity {
    pub name: Name,
    pub key: Option<Name>,
    pub links: Vec<Name>,
    pub linkage: Linkage,
    pub one_per_source: bool,
    pub abstains: bool,
    pub decisions: Option<RelationRef>,
    /// `ids from`.
    pub earlier_ids: Option<Box<RelationRef>>,
}

/// `cluster by`, with its threshold.
#[derive(Clone, Debug, PartialEq)]
pub enum Linkage {
    Connected,
    Average(Expr),
    Consensus(Expr),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ExprKind {
    Null,
    Bool(bool),
    Int(i64),
    Number(f64),
    Text(String),
    Name(String),
    /// `$name`; a lone `$` has an empty name.
    Dollar(String),
    /// The `*` of `count(*)`.
    Star,
    Field(Box<Expr>, Name),
    /// `list[i]`.
    Element(Box<Expr>, Box<Expr>),
    Record(Vec<Named>),
    List(Vec<Expr>),
    Tuple(Vec<Expr>),
    Call {
        name: Name,
        arguments: Vec<Expr>,
        distinct: bool,
    },
    Lookup {
        index: Name,
        key: Vec<Named>,
    },
    Negate(Box<Expr>),
    Not(Box<Expr>),
    And(Vec<Expr>),
    Or(Vec<Expr>),
    Binary(BinaryOp, Box<Expr>, Box<Expr>),
    IsNull(Box<Expr>),
    Between {
        value: Box<Expr>,
        low: Box<Expr>,
        high: Box<Expr>,
    },
    Case {
        subject: Option<Box<Expr>>,
        branches: Vec<(Expr, Expr)>,
        otherwise: Option<Box<Expr>>,
    },
    Block {
        bindings: Vec<Named>,
        result: Box<Expr>,
    },
    For {
        variable: Name,
        list: Box<Expr>,
        body: Box<Expr>,
    },
    /// `input -> stage`. The element is `$`, unless `each` names it.
    Pipe {
        input: Box<Expr>,
        each: Option<Name>,
        stage: Box<Stage>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BinaryOp {
    Eq,
    NotEq,
    Less,
    LessEq,
    Greater,
    GreaterEq,
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Concat,
    In,
    Like,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Stage {
    Filter(Expr),
    Transform(Expr),
    Expand(Option<Expr>),
    Sort(Vec<SortKey>),
    Top { count: Expr, by: Vec<SortKey> },
}
