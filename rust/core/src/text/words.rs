//! A set of words that numbers them in order of arrival.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

#[derive(Default, Clone)]
pub struct Words {
    bytes: Vec<u8>,
    ends: Vec<usize>,
    table: HashTable<u32>,
    hasher: RandomState,
}

fn nth<'a>(bytes: &'a [u8], ends: &[usize], index: usize) -> &'a [u8] {
    &bytes[index.checked_sub(1).map_or(0, |before| ends[before])..ends[index]]
}

impl Words {
    pub fn with_capacity(n_words: usize) -> Self {
        Self {
            table: HashTable::with_capacity(n_words),
            ..Self::default()
        }
    }

    pub fn get(&self, index: usize) -> &[u8] {
        nth(&self.bytes, &self.ends, index)
    }

    pub fn len(&self) -> usize {
        self.ends.len()
    }

    pub fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = &[u8]> {
        (0..self.len()).map(|index| self.get(index))
    }

    pub fn find(&self, word: &[u8]) -> Option<usize> {
        let same = |&index: &u32| nth(&self.bytes, &self.ends, index as usize) == word;
        self.table
            .find(self.hasher.hash_one(word), same)
            .map(|&index| index as usize)
    }

    /// The number of `word`, which is the old [`Self::len`] if the word is new.
    pub fn insert(&mut self, word: &[u8]) -> usize {
        let Self {
            bytes,
            ends,
            table,
            hasher,
        } = self;
        let held = |&index: &u32| nth(bytes, ends, index as usize);
        let entry = table.entry(
            hasher.hash_one(word),
            |index| held(index) == word,
            |index| hasher.hash_one(held(index)),
        );
        let index = *entry.or_insert(ends.len() as u32).get() as usize;
        if index == ends.len() {
            bytes.extend_from_slice(word);
            ends.push(bytes.len());
        }
        index
    }

    pub fn heap_bytes(&self) -> usize {
        self.bytes.capacity() + 8 * self.ends.capacity() + self.table.allocation_size()
    }
}

impl<W: AsRef<[u8]>> FromIterator<W> for Words {
    fn from_iter<I: IntoIterator<Item = W>>(words: I) -> Self {
        let mut set = Self::default();
        for word in words {
            set.insert(word.as_ref());
        }
        set
    }
}
