//! JSONPath in kubectl's dialect, with missing keys as errors.

mod evaluate;
mod parse;
mod print;

/// Why a template failed. No variant quotes the template or the data.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("the template has {0}")]
    Syntax(&'static str),
    #[error("a field that the template names is not in the value")]
    NotFound,
    #[error("the template indexes or filters something that is not a list")]
    NotAList,
    #[error("an index is outside the list")]
    OutOfBounds,
    #[error("a filter compares values of different types, or several at once")]
    Incomparable,
    #[error("the template selects or prints too much")]
    TooLarge,
}

/// Text with `{...}` actions.
pub struct Template(Vec<Part>);

enum Part {
    Print(Vec<Step>),
    /// `{range STEPS}...{end}`.
    Range(Vec<Step>, Vec<Part>),
}

/// Turns the values selected so far into the next selection.
enum Step {
    /// Text, quoted or outside braces; `\x` escapes can make it any bytes.
    Text(Vec<u8>),
    /// A number, `true` or `false`.
    Literal(serde_json::Value),
    Field(String),
    /// `.*`
    Children,
    /// `..`
    Descendants,
    /// `[N]`
    Index(i64),
    /// `[START:END:STRIDE]`, and `[*]`.
    Slice {
        start: i64,
        end: Option<i64>,
        stride: usize,
    },
    /// `[A,B]`
    Union(Vec<Vec<Step>>),
    /// `[?(STEPS)]`
    Having(Vec<Step>),
    /// `[?(LEFT OPERATOR RIGHT)]`
    Comparing(Vec<Step>, Operator, Vec<Step>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Operator {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}
