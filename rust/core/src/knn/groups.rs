//! Ids sorted into numbered groups.

/// The members of every group, one group after another.
pub struct Groups<V = u32> {
    starts: Vec<usize>,
    members: Vec<V>,
}

impl<V: Copy + Default> Groups<V> {
    /// A stable counting sort of `(group, member)` pairs.
    pub fn collect(count: usize, pairs: impl Iterator<Item = (u32, V)> + Clone) -> Self {
        let mut starts = vec![0; count + 2];
        pairs
            .clone()
            .for_each(|(group, _)| starts[group as usize + 2] += 1);
        for group in 2..starts.len() {
            starts[group] += starts[group - 1];
        }
        let mut members = vec![V::default(); starts[count + 1]];
        pairs.for_each(|(group, member)| {
            let next = &mut starts[group as usize + 1];
            members[*next] = member;
            *next += 1;
        });
        starts.pop();
        Self { starts, members }
    }

    pub fn get(&self, group: usize) -> &[V] {
        &self.members[self.starts[group]..self.starts[group + 1]]
    }

    pub fn to_vecs(&self) -> Vec<Vec<V>> {
        let groups = 0..self.starts.len() - 1;
        groups.map(|group| self.get(group).to_vec()).collect()
    }
}
