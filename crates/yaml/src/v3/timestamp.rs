//! Dates and times, as Go parses and prints them.

use std::fmt;

/// A time with its offset. `Display` gives RFC 3339, with no trailing zeros in the fraction.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Timestamp {
    date: [u32; 3],
    clock: [u32; 3],
    nanos: u32,
    offset_minutes: i32,
}

impl Timestamp {
    /// Reads RFC 3339 (short fields too), `DATE TIME` with no offset, or a date alone.
    pub fn parse(text: &str) -> Option<Self> {
        let mut rest = Rest(text);
        let year = rest.number(4, 4)?;
        let month = rest.after("-")?.number(1, 2).filter(|month| (1..=12).contains(month))?;
        let day =
            rest.after("-")?.number(1, 2).filter(|day| (1..=days_in(year, month)).contains(day))?;
        let mut time = Self { date: [year, month, day], ..Self::default() };
        if rest.0.is_empty() {
            return Some(time);
        }

        let has_offset = rest.after("Tt").is_some();
        if !has_offset {
            rest.0 = rest.after(" ")?.0.trim_start_matches(' ');
        }
        time.clock = [
            rest.number(1, 2).filter(|hour| *hour < 24)?,
            rest.after(":")?.number(1, 2).filter(|minute| *minute < 60)?,
            rest.after(":")?.number(1, 2).filter(|second| *second < 60)?,
        ];
        if rest.after(".,").is_some() {
            time.nanos = format!("{:0<9.9}", rest.digits(1, usize::MAX)?).parse().ok()?;
        }
        if has_offset && rest.after("Z").is_none() {
            let sign = if rest.0.starts_with('-') { -1 } else { 1 };
            let hours = rest.after("+-")?.number(2, 2).filter(|hours| *hours < 24)?;
            let minutes = rest.after(":")?.number(2, 2).filter(|minutes| *minutes <= 60)?;
            time.offset_minutes = sign * i32::try_from(hours * 60 + minutes).ok()?;
        }
        rest.0.is_empty().then_some(time)
    }

    /// The same time without its fraction of a second.
    pub fn whole_seconds(self) -> Self {
        Self { nanos: 0, ..self }
    }
}

impl fmt::Display for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ([year, month, day], [hour, minute, second]) = (self.date, self.clock);
        write!(f, "{year:04}-{month:02}-{day:02}T{hour:02}:{minute:02}:{second:02}")?;
        if self.nanos != 0 {
            f.write_str(format!(".{:09}", self.nanos).trim_end_matches('0'))?;
        }
        let sign = if self.offset_minutes < 0 { '-' } else { '+' };
        match self.offset_minutes.abs() {
            0 => f.write_str("Z"),
            offset => write!(f, "{sign}{:02}:{:02}", offset / 60, offset % 60),
        }
    }
}

fn days_in(year: u32, month: u32) -> u32 {
    let leap = year.is_multiple_of(4) && (!year.is_multiple_of(100) || year.is_multiple_of(400));
    match month {
        2 => 28 + u32::from(leap),
        4 | 6 | 9 | 11 => 30,
        _ => 31,
    }
}

/// The text not yet read.
struct Rest<'a>(&'a str);

impl<'a> Rest<'a> {
    fn after(&mut self, any_of: &str) -> Option<&mut Self> {
        self.0 = self.0.strip_prefix(|c| any_of.contains(c))?;
        Some(self)
    }

    fn digits(&mut self, least: usize, most: usize) -> Option<&'a str> {
        let count = self.0.bytes().take(most).take_while(u8::is_ascii_digit).count();
        let digits;
        (digits, self.0) = self.0.split_at(count);
        (count >= least).then_some(digits)
    }

    fn number(&mut self, least: usize, most: usize) -> Option<u32> {
        self.digits(least, most)?.parse().ok()
    }
}
