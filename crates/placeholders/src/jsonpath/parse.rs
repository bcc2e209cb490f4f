//! Reads a template, accepting what client-go's parser accepts.

use serde_json::Value;

use super::Error::{self, Syntax};
use super::{Operator, Part, Step, Template};

/// Bounds the evaluator's recursion.
const MAX_NESTED_RANGES: usize = 32;

impl Template {
    pub fn parse(text: &str) -> Result<Self, Error> {
        let mut cursor = Cursor(text);
        let mut parts = Vec::new();
        let mut open_ranges = Vec::new();
        while !cursor.0.is_empty() {
            if !cursor.eat("{") {
                let text = cursor.take_while(|c| c != '{');
                parts.push(Part::Print(vec![Step::Text(text.into())]));
                continue;
            }
            if cursor.eat_keyword("range") {
                if open_ranges.len() == MAX_NESTED_RANGES {
                    return Err(Syntax("too many nested ranges"));
                }
                open_ranges.push((cursor.steps()?, std::mem::take(&mut parts)));
            } else if cursor.eat_keyword("end") {
                cursor.steps()?;
                let (steps, outer) = open_ranges.pop().ok_or(Syntax("an {end} with no {range}"))?;
                let body = std::mem::replace(&mut parts, outer);
                parts.push(Part::Range(steps, body));
            } else {
                parts.push(Part::Print(cursor.steps()?));
            }
            if !cursor.eat("}") {
                return Err(Syntax("a `{` that is not closed; it cannot hold `|` or `>`"));
            }
        }
        if open_ranges.is_empty() {
            Ok(Self(parts))
        } else {
            Err(Syntax("a {range} with no {end}"))
        }
    }
}

/// The text that is still to be read.
struct Cursor<'a>(&'a str);

impl<'a> Cursor<'a> {
    fn eat(&mut self, prefix: &str) -> bool {
        self.0.strip_prefix(prefix).map(|rest| self.0 = rest).is_some()
    }

    fn eat_keyword(&mut self, keyword: &str) -> bool {
        let rest = self.0.trim_start_matches(' ').strip_prefix(keyword);
        rest.filter(|rest| rest.starts_with(ends_name)).map(|rest| self.0 = rest).is_some()
    }

    fn take_while(&mut self, mut wanted: impl FnMut(char) -> bool) -> &'a str {
        let (taken, rest) = self.0.split_at(self.0.find(|c| !wanted(c)).unwrap_or(self.0.len()));
        self.0 = rest;
        taken
    }

    /// Reads up to a `}` or the end.
    fn steps(&mut self) -> Result<Vec<Step>, Error> {
        let mut steps = Vec::new();
        while let Some(next) = self.0.chars().next().filter(|&next| next != '}') {
            if self.eat(" ") || self.eat("@") || self.eat("$") {
            } else if self.eat("[?(") {
                steps.push(self.filter()?);
            } else if self.eat("[") {
                steps.extend(self.brackets()?);
            } else if self.eat("..") {
                if matches!(steps.last(), Some(Step::Descendants)) {
                    return Err(Syntax("`..` twice in a row"));
                }
                steps.push(Step::Descendants);
                if self.0.starts_with(|c: char| c == '_' || c.is_alphanumeric()) {
                    steps.push(self.field());
                }
            } else if self.eat(".") {
                steps.push(self.field());
            } else if self.eat("\"") || self.eat("'") {
                steps.push(self.quoted(next)?);
            } else if matches!(next, '+' | '-' | '0'..='9') {
                steps.push(self.number()?);
            } else {
                let word = self.take_while(|c| !ends_name(c)).parse::<bool>();
                let word = word.map_err(|_| Syntax("a word with no `.` before it"))?;
                steps.push(Step::Literal(word.into()));
            }
        }
        Ok(steps)
    }

    fn field(&mut self) -> Step {
        let mut escaped = false;
        let name = self.take_while(|c| {
            let belongs = escaped || !ends_name(c);
            escaped = !escaped && c == '\\';
            belongs
        });
        if name == "*" { Step::Children } else { Step::Field(name.replace('\\', "")) }
    }

    fn number(&mut self) -> Result<Step, Error> {
        let mut first = true;
        let text =
            self.take_while(|c| std::mem::take(&mut first) || c == '.' || c.is_ascii_digit());
        let number = text.parse::<i64>().map(Value::from);
        let number = number.or_else(|_| text.parse::<f64>().map(Value::from));
        number.map(Step::Literal).map_err(|_| Syntax("a malformed number"))
    }

    fn quoted(&mut self, quote: char) -> Result<Step, Error> {
        let mut previous = quote;
        let text = self.take_while(|c| std::mem::replace(&mut previous, c) == '\\' || c != quote);
        if !self.eat(quote.encode_utf8(&mut [0; 4])) {
            return Err(Syntax("a quote that is not closed"));
        }
        unescape(text, quote).map(Step::Text).ok_or(Syntax("an unknown `\\` escape"))
    }

    fn brackets(&mut self) -> Result<Vec<Step>, Error> {
        let inside = self.take_while(|c| c != ']');
        if !self.eat("]") {
            return Err(Syntax("a `[` that is not closed"));
        }
        if !inside.contains(',') {
            return subscript(inside);
        }
        let members = inside.split(',').map(|member| subscript(member.trim_matches(' ')));
        Ok(vec![Step::Union(members.collect::<Result<_, _>>()?)])
    }

    fn filter(&mut self) -> Result<Step, Error> {
        // Like client-go, this knows of one quoted string only.
        let (mut quote, mut closed, mut previous) = (None, false, '(');
        let inside = self.take_while(|c| {
            match quote {
                None if matches!(c, '"' | '\'') => quote = Some(c),
                Some(quote) if c == quote && previous != '\\' => closed = true,
                _ => {}
            }
            previous = c;
            c != ')' || quote.is_some() != closed
        });
        if !self.eat(")]") {
            return Err(Syntax("a filter that is not closed"));
        }
        if inside.contains("[?(") {
            return Err(Syntax("a filter within a filter"));
        }
        let is_operator = |c| matches!(c, '!' | '<' | '>' | '=');
        let mut inside = Cursor(inside);
        let left = Cursor(inside.take_while(|c| !is_operator(c))).steps()?;
        let operator = match inside.take_while(is_operator) {
            "" => return Ok(Step::Having(left)),
            "==" => Operator::Equal,
            "!=" => Operator::NotEqual,
            "<" => Operator::Less,
            "<=" => Operator::LessOrEqual,
            ">" => Operator::Greater,
            ">=" => Operator::GreaterOrEqual,
            _ => return Err(Syntax("an unknown operator")),
        };
        Ok(Step::Comparing(left, operator, inside.steps()?))
    }
}

fn ends_name(c: char) -> bool {
    matches!(c, ' ' | '\t' | '.' | ',' | '[' | ']' | '$' | '@' | '{' | '}')
}

/// What stands between `[` and `]`, or between the commas there.
fn subscript(text: &str) -> Result<Vec<Step>, Error> {
    const MALFORMED: Error = Syntax("a malformed index");
    // `['a.b']` means `.a.b`: the quotes protect nothing.
    if let Some(key) = text.strip_prefix('\'').and_then(|rest| rest.strip_suffix('\''))
        && !key.contains('\'')
    {
        return Cursor(&format!(".{key}")).steps();
    }
    let bounds = if text == "*" { ":" } else { text }.split(':').map(|bound| match bound {
        "" => Ok(None),
        _ if bound.starts_with('+') => Err(MALFORMED),
        _ => bound.parse::<i64>().map(Some).map_err(|_| MALFORMED),
    });
    let (start, end, stride) = match bounds.collect::<Result<Vec<_>, _>>()?[..] {
        [index] => return Ok(vec![Step::Index(index.unwrap_or(0))]),
        [start, end] => (start, end, None),
        [start, end, stride] => (start, end, stride),
        _ => return Err(MALFORMED),
    };
    let stride = usize::try_from(stride.unwrap_or(1)).ok().filter(|&stride| stride > 0);
    let stride = stride.ok_or(Syntax("a slice whose step is not positive"))?;
    Ok(vec![Step::Slice { start: start.unwrap_or(0), end, stride }])
}

/// Resolves the escapes of a Go string literal.
fn unescape(text: &str, quote: char) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    let mut rest = text;
    while let Some((plain, escape)) = rest.split_once('\\') {
        bytes.extend(plain.bytes());
        let letter = escape.chars().next()?;
        let (digits, radix) = match letter {
            'x' => (1..3, 16),
            'u' => (1..5, 16),
            'U' => (1..9, 16),
            '0'..='7' => (0..3, 8),
            _ => (1..1, 16),
        };
        rest = escape.get(digits.end..)?;
        let code = match letter {
            'a' => 0x07,
            'b' => 0x08,
            't' => 0x09,
            'n' => 0x0a,
            'v' => 0x0b,
            'f' => 0x0c,
            'r' => 0x0d,
            _ if letter == '\\' || letter == quote => letter.into(),
            _ => u32::from_str_radix(escape.get(digits)?, radix).ok()?,
        };
        match letter {
            'u' | 'U' => bytes.extend(char::from_u32(code)?.to_string().bytes()),
            _ => bytes.push(u8::try_from(code).ok()?),
        }
    }
    bytes.extend(rest.bytes());
    Some(bytes)
}
