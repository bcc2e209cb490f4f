//! Shamir's secret sharing over GF(2^8). There are no lookup tables, so timing says nothing of a share.

use zeroize::Zeroizing;

/// Joins shares, each the secret's length in y bytes and then one x byte. `None` if they cannot belong together.
pub fn combine(shares: &[Zeroizing<Vec<u8>>]) -> Option<Zeroizing<Vec<u8>>> {
    let points = shares.iter().map(|share| share.split_last()).collect::<Option<Vec<_>>>()?;
    let mut secret = Zeroizing::new(vec![0; points.first()?.1.len()]);
    for (index, (x, ys)) in points.iter().enumerate() {
        // The Lagrange basis polynomial of this point, at zero.
        let mut weight = 1;
        for (_, (other, _)) in points.iter().enumerate().filter(|(other, _)| *other != index) {
            if other == x {
                return None;
            }
            weight = multiply(weight, multiply(**other, inverse(**x ^ **other)));
        }
        if ys.len() != secret.len() {
            return None;
        }
        secret.iter_mut().zip(*ys).for_each(|(byte, y)| *byte ^= multiply(*y, weight));
    }
    Some(secret)
}

/// Modulo x^8 + x^4 + x^3 + x + 1, as in AES.
fn multiply(a: u8, b: u8) -> u8 {
    (0..8).rev().fold(0, |product: u8, bit| {
        (product << 1)
            ^ ((product >> 7).wrapping_neg() & 0x1B)
            ^ ((b >> bit & 1).wrapping_neg() & a)
    })
}

/// a^254.
fn inverse(a: u8) -> u8 {
    let power_127 = (0..6).fold(a, |power, _| multiply(multiply(power, power), a));
    multiply(power_127, power_127)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_field_is_that_of_aes() {
        assert_eq!(multiply(0x57, 0x83), 0xC1);
        assert!((1..=255).all(|a| multiply(a, inverse(a)) == 1));
    }

    #[test]
    fn shares_that_cannot_belong_together_are_refused() {
        let shares = |shares: [&[u8]; 2]| shares.map(|share| Zeroizing::new(share.to_vec()));
        assert!(combine(&shares([&[1, 7], &[2, 7]])).is_none());
        assert!(combine(&shares([&[1, 7], &[2, 3, 8]])).is_none());
        assert!(combine(&shares([&[1, 7], &[]])).is_none());
    }
}
