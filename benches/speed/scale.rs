//! Each bulk job at its size and at ten times that, through the server, whose memory is its own.

use std::time::Instant;

use crate::front::{Cost, Front, Runner};
use crate::served_screen::{as_messages, served};
use crate::{Row, files, history, link, proxy, screen};

pub fn rows() -> Vec<Row> {
    let home = || tempfile::tempdir().unwrap();
    let best = |run: &dyn Fn() -> Cost| (0..3).map(|_| run()).min_by_key(|cost| cost.0).unwrap();
    let jobs: [(&str, &dyn Fn(usize) -> Cost); 6] = [
        ("A flood of 200 MB", &|n| {
            let messages = as_messages(&screen::repeated(&crate::rig::casts("0.177.4"), 20));
            best(&|| served(&messages, n))
        }),
        ("A rollout of 1 GB", &|n| {
            let dir = home();
            let file = history::grow(dir.path(), "0.177.4", "out\n", 100 * n);
            best(&|| files::pages(dir.path(), &file))
        }),
        ("A list of 100,000 sessions", &|n| {
            let dir = home();
            history::populate(dir.path(), history::SESSIONS * n, 100);
            best(&|| files::list(dir.path()))
        }),
        ("200,000 deltas on the link", &|n| best(&|| link::printed(Runner::Serve, 20_000 * n))),
        ("200,000 deltas through the proxy", &|n| {
            let upstream = proxy::upstream(20_000 * n);
            best(&|| proxy::printed(Runner::Serve, upstream))
        }),
        ("Opening 1,000 sessions", &|n| {
            best(&|| {
                let dir = home();
                let (mut server, start) = (Front::serve(dir.path()), Instant::now());
                (0..100 * n).for_each(|_| drop(server.bare(&[])));
                server.cost(start.elapsed())
            })
        }),
    ];
    let rows = jobs.into_iter().flat_map(|(work, job)| {
        let (small, large) = (job(1), job(10));
        [
            Row::millis(format!("{work}, against a tenth of that"), large.0, small.0, 12.0),
            Row::at_most("Its peak memory".into(), large.1 / 1e3, small.1 / 1e3, "MB", 12.0),
        ]
    });
    rows.collect()
}
