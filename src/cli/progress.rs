//! A bar on the terminal, for work that lasts.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

use crate::Common;

/// It shows only on a terminal, and is cleared when dropped.
pub struct Progress(ProgressBar);

impl Progress {
    /// `steps` is how many there will be, if that is known.
    pub fn start(common: &Common, steps: Option<u64>) -> Self {
        if common.quiet || common.json {
            return Self(ProgressBar::hidden());
        }
        let template = if steps.is_some() { "{spinner} {bar:24} {elapsed} {msg}" } else { "{spinner} {elapsed} {msg}" };
        let style = ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_spinner());
        let bar = ProgressBar::with_draw_target(steps, ProgressDrawTarget::stderr()).with_style(style);
        bar.enable_steady_tick(Duration::from_millis(200));
        Self(bar)
    }

    pub fn listener(&self) -> impl Fn(&str) + Send + Sync + 'static {
        let bar = self.0.clone();
        move |step| {
            bar.set_message(format!("done: {}", step.escape_debug()));
            bar.inc(1);
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.0.finish_and_clear();
    }
}
