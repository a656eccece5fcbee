//! Tokenising and counting a seeded corpus with Zipf-like word counts.

use std::fmt::Write;

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use dsgc_core::cooccurrence::{self, Weighting, Window};
use dsgc_core::text::{Blocks, Encoder, Rule, Stream, Tokenizer, Words};
use dsgc_core::{Control, Result, ppmi, simd};
use rayon::prelude::*;

const N_TOKENS: u64 = 2_000_000;

fn corpus() -> String {
    let (mut text, mut state) = (String::new(), 1u64);
    for token in 1..=N_TOKENS {
        state = state
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1);
        let rank = 1e5f64.powf((state >> 11) as f64 / (1u64 << 53) as f64) as u32;
        let gap = if token % 500 == 0 { '\n' } else { ' ' };
        write!(text, "w{rank}{gap}").expect("a string takes any text");
    }
    text
}

fn encode(text: &str) -> Result<Stream> {
    let encoder = Encoder::new(
        Tokenizer::Default,
        rayon::current_num_threads(),
        4 << 30,
        std::env::temp_dir(),
        simd::widest(),
    );
    let mut blocks = Blocks::new(encoder.block_bytes(), false);
    blocks.push_text(text.as_bytes(), true)?;
    blocks.flush();
    let ready = std::iter::from_fn(|| blocks.pop()).enumerate();
    ready
        .par_bridge()
        .try_for_each(|(sequence, block)| encoder.encode(sequence, &block))?;
    let (encoded, control) = (encoder.take()?, Control::default());
    let rule = Rule {
        max_words: Some(20_000),
        ..Rule::default()
    };
    let vocabulary = encoded.select(&rule, &control)?.into_vocabulary()?;
    encoded.into_stream(&vocabulary, &Words::default(), &control)
}

fn kernels(criterion: &mut Criterion) {
    let text = corpus();
    let stream = encode(&text).expect("the corpus is valid");
    let window = Window {
        reach: Some(20),
        weighting: Weighting::InverseDistance,
    };
    let mut group = criterion.benchmark_group("ppmi");
    group
        .sample_size(20)
        .throughput(Throughput::Elements(N_TOKENS));
    group.bench_function("tokenise", |bench| {
        bench.iter(|| encode(&text).expect("as above"))
    });
    for (name, top_k) in [("count and weigh", None), ("count and keep 64", Some(64))] {
        let options = ppmi::Options {
            top_k,
            ..Default::default()
        };
        let count = || cooccurrence::ppmi(&stream, window, options, &Control::default());
        group.bench_function(name, |bench| {
            bench.iter(|| count().expect("the graph fits"))
        });
    }
    group.finish();
}

criterion_group!(benches, kernels);
criterion_main!(benches);
