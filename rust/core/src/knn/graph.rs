//! Neighbour lists as the rows of a sparse matrix.

use rayon::prelude::*;

use super::Neighbours;
use super::groups::Groups;

/// A CSR matrix of distances with sorted rows. Zero distances are stored.
pub struct Graph {
    pub indptr: Vec<i64>,
    pub indices: Vec<i32>,
    pub distances: Vec<f32>,
}

impl Neighbours {
    fn row(&self, row: usize) -> impl Iterator<Item = (i32, f32)> + Clone {
        let range = row * self.k..(row + 1) * self.k;
        let distances = self.distances[range.clone()].iter().copied();
        self.indices[range].iter().copied().zip(distances)
    }

    /// The graph of a search among the points themselves; `symmetric` adds each edge's reverse.
    pub fn to_graph(&self, symmetric: bool) -> Graph {
        let (n, k) = (self.indices.len() / self.k, self.k);
        // An edge's reverse is there already if the other end lists this one.
        let one_way = |(edge, &end): (usize, &i32)| {
            let listed = self.indices[end as usize * k..][..k].iter();
            symmetric && !listed.fold(false, |found, &id| found | (id == (edge / k) as i32))
        };
        let one_way: Vec<bool> = self.indices.par_iter().enumerate().map(one_way).collect();
        let share = n.div_ceil(rayon::current_num_threads().min(8));
        let firsts: Vec<_> = (0..n).step_by(share).collect();
        let reverses = firsts.par_iter().map(|&first| {
            let edges = (first..n.min(first + share)).flat_map(|row| {
                let edges = self
                    .row(row)
                    .zip(&one_way[row * k..])
                    .filter(|edge| *edge.1);
                edges.map(move |((end, distance), _)| (end as u32, (row as i32, distance)))
            });
            Groups::collect(n, edges)
        });
        let reverses: Vec<_> = reverses.collect();

        let mut indptr = vec![0; n + 1];
        for row in 0..n {
            let added: usize = reverses.iter().map(|share| share.get(row).len()).sum();
            indptr[row + 1] = indptr[row] + (k + added) as i64;
        }
        let mut indices = vec![0; indptr[n] as usize];
        let mut distances = vec![0.0; indices.len()];
        let rows = cut(&mut indices, &indptr)
            .into_par_iter()
            .zip(cut(&mut distances, &indptr));
        rows.enumerate()
            .for_each_init(Vec::new, |edges, (row, (indices, distances))| {
                edges.clear();
                let added = reverses.iter().flat_map(|share| share.get(row)).copied();
                let packed =
                    |(end, distance): (i32, f32)| (end as u64) << 32 | distance.to_bits() as u64;
                edges.extend(self.row(row).chain(added).map(packed));
                edges.sort_unstable();
                for ((index, distance), &edge) in indices.iter_mut().zip(distances).zip(&*edges) {
                    (*index, *distance) = ((edge >> 32) as i32, f32::from_bits(edge as u32));
                }
            });
        Graph {
            indptr,
            indices,
            distances,
        }
    }
}

fn cut<'a, T>(mut values: &'a mut [T], indptr: &[i64]) -> Vec<&'a mut [T]> {
    let lengths = indptr.windows(2).map(|ends| (ends[1] - ends[0]) as usize);
    lengths
        .filter_map(|len| values.split_off_mut(..len))
        .collect()
}
