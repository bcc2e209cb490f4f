//! The timestamps that go-yaml knows. They stay text, so only their validity matters.

/// Whether `text` is a date, a date and time after a space, or a date, `T`, time and zone.
pub(super) fn is_valid(text: &str) -> bool {
    check(&mut Cursor(text)).is_some()
}

fn check(rest: &mut Cursor<'_>) -> Option<()> {
    let year = rest.number(4, 4, 9999)?;
    let month = rest.skip(&['-'])?.number(1, 2, 12).filter(|&month| month > 0)?;
    let days = match month {
        2 if year % 4 == 0 && (year % 100 != 0 || year % 400 == 0) => 29,
        2 => 28,
        4 | 6 | 9 | 11 => 30,
        _ => 31,
    };
    rest.skip(&['-'])?.number(1, 2, days).filter(|&day| day > 0)?;
    if rest.0.is_empty() {
        return Some(());
    }
    let zoned = rest.skip(&['T', 't']).is_some();
    if !zoned {
        rest.0 = rest.0.strip_prefix(' ')?.trim_start_matches(' ');
    }
    rest.number(1, 2, 23)?;
    rest.skip(&[':'])?.number(1, 2, 59)?;
    rest.skip(&[':'])?.number(1, 2, 59)?;
    if rest.skip(&['.', ',']).is_some() {
        rest.number(1, 1, 9)?;
        rest.0 = rest.0.trim_start_matches(|c: char| c.is_ascii_digit());
    }
    if zoned && rest.skip(&['Z']).is_none() {
        rest.skip(&['+', '-'])?.number(2, 2, 24)?;
        rest.skip(&[':'])?.number(2, 2, 60)?;
    }
    rest.0.is_empty().then_some(())
}

struct Cursor<'a>(&'a str);

impl Cursor<'_> {
    fn skip(&mut self, one_of: &[char]) -> Option<&mut Self> {
        self.0 = self.0.strip_prefix(one_of)?;
        Some(self)
    }

    fn number(&mut self, fewest: usize, most: usize, highest: u32) -> Option<u32> {
        let length = self.0.bytes().take(most).take_while(u8::is_ascii_digit).count();
        let (digits, rest) = self.0.split_at(length);
        self.0 = rest;
        digits.parse().ok().filter(|&value| length >= fewest && value <= highest)
    }
}
