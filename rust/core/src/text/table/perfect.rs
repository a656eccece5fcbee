//! A perfect hash function, by hash and displace (Belazzougui, Botelho and Dietzfelbinger, 2009).
//!
//! Each key of a fixed set has a slot of its own, so a search reads one slot and takes no branch.

/// The mean size of a bucket, whose keys share a multiplier.
const KEYS_PER_BUCKET: usize = 3;
/// The multipliers that are tried for one bucket, before the hashes are taken to be at fault.
const MAX_TRIES: usize = 1 << 16;

pub struct Perfect {
    seed: [u64; 2],
    multipliers: Vec<u32>,
    pub n_slots: usize,
}

impl Perfect {
    /// For `n_keys` distinct keys. `hash` gives that of each under a function, whose slots are not
    /// yet set. Also returns each key's hash and slot.
    pub fn new(n_keys: usize, hash: impl Fn(&Self, usize) -> u64) -> (Self, Vec<u64>, Vec<u32>) {
        let mut rng = fastrand::Rng::with_seed(0);
        loop {
            let mut perfect = Self {
                seed: [rng.u64(..), rng.u64(..) | 1],
                multipliers: vec![1; n_keys / KEYS_PER_BUCKET + 1],
                n_slots: n_keys + n_keys / 4 + 16,
            };
            let hashes: Vec<u64> = (0..n_keys).map(|key| hash(&perfect, key)).collect();
            if perfect.place(&hashes, &mut rng).is_some() {
                let mut slots = vec![0; n_keys];
                perfect.slots(&hashes, &mut slots);
                return (perfect, hashes, slots);
            }
        }
    }

    /// Finds each bucket's multiplier. The largest go first, while most slots are free.
    fn place(&mut self, hashes: &[u64], rng: &mut fastrand::Rng) -> Option<()> {
        let mut sorted = hashes.to_vec();
        sorted.sort_unstable();
        let (n_buckets, n_slots) = (self.multipliers.len(), self.n_slots);
        let same = |&a: &u64, &b: &u64| bucket(a, n_buckets) == bucket(b, n_buckets);
        let mut buckets: Vec<&[u64]> = sorted.chunk_by(same).collect();
        buckets.sort_by_key(|bucket| !bucket.len());
        let mut taken = vec![false; self.n_slots];
        for keys in buckets {
            let mut tried = (0..MAX_TRIES).map(|_| rng.u32(..) | 1);
            let multiplier = tried.find(|&multiplier| {
                let slots = keys
                    .iter()
                    .map(|&hash| displaced(hash, multiplier, n_slots));
                let is_new = |&slot: &usize| !std::mem::replace(&mut taken[slot], true);
                let n_placed = slots.clone().take_while(is_new).count();
                if n_placed < keys.len() {
                    slots.take(n_placed).for_each(|slot| taken[slot] = false);
                }
                n_placed == keys.len()
            })?;
            self.multipliers[bucket(keys[0], n_buckets)] = multiplier;
        }
        Some(())
    }

    pub fn seed(&self) -> u64 {
        self.seed[0]
    }

    /// Its products keep only their low halves, so that a loop over keys is vectorised.
    #[inline(always)]
    pub fn hash(&self, low: u64, high: u64) -> u64 {
        let stir = |bits: u64| {
            let product = bits.wrapping_mul(0x9e37_79b9_7f4a_7c15);
            product ^ product >> 32
        };
        stir(stir(low ^ self.seed[0]).wrapping_add(high.wrapping_mul(self.seed[1])))
    }

    /// Sets the slot of each hash. Any other than a key's gets some key's slot, or a free one.
    #[inline(always)]
    pub fn slots(&self, hashes: &[u64], slots: &mut [u32]) {
        let (multipliers, n_slots) = (&self.multipliers[..], self.n_slots);
        for (slot, &hash) in slots.iter_mut().zip(hashes) {
            let multiplier = multipliers[bucket(hash, multipliers.len())];
            *slot = displaced(hash, multiplier, n_slots) as u32;
        }
    }
}

#[inline(always)]
fn bucket(hash: u64, n_buckets: usize) -> usize {
    below(n_buckets, (hash >> 32) as u32)
}

#[inline(always)]
fn displaced(hash: u64, multiplier: u32, n_slots: usize) -> usize {
    below(n_slots, (hash as u32).wrapping_mul(multiplier))
}

/// Scales `bits` to a number under `limit`.
#[inline(always)]
fn below(limit: usize, bits: u32) -> usize {
    ((u64::from(bits) * u64::from(limit as u32)) >> 32) as usize
}

#[cfg(test)]
mod tests {
    use super::Perfect;

    #[test]
    fn each_key_has_its_own_slot() {
        for n_keys in [0, 1, 2, 7, 100, 20_000] {
            let hash = |perfect: &Perfect, key: usize| perfect.hash(key as u64, 0);
            let (perfect, _, mut slots) = Perfect::new(n_keys, hash);
            slots.sort_unstable();
            slots.dedup();
            assert_eq!(slots.len(), n_keys);
            assert!(slots.iter().all(|&slot| (slot as usize) < perfect.n_slots));
        }
    }
}
