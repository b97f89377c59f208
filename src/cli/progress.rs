//! What the work is on: a bar on the terminal, and the time that each stage takes.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

use crate::cli::Common;

/// It shows only on a terminal, and is cleared when dropped.
pub struct Progress(ProgressBar, Timeline);

impl Progress {
    /// `steps` is how many there will be, if that is known.
    pub fn start(common: &Common, steps: Option<u64>) -> Self {
        if common.quiet || common.json {
            return Self(ProgressBar::hidden(), common.timeline.clone());
        }
        let template = if steps.is_some() { "{spinner} {bar:24} {elapsed} {msg}" } else { "{spinner} {elapsed} {msg}" };
        let style = ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_spinner());
        let bar = ProgressBar::with_draw_target(steps, ProgressDrawTarget::stderr()).with_style(style);
        bar.enable_steady_tick(Duration::from_millis(200));
        Self(bar, common.timeline.clone())
    }

    /// Clears it, to make way for output.
    pub fn end(&self) {
        self.0.finish_and_clear();
    }

    pub fn on_done(&self) -> impl Fn(&str) + Send + Sync + 'static {
        let bar = self.0.clone();
        move |_| bar.inc(1)
    }

    pub fn on_activity(&self) -> impl Fn(&str) + Send + Sync + 'static {
        let (bar, timeline) = (self.0.clone(), self.1.listener());
        move |step| {
            bar.set_message(step.escape_debug().to_string());
            timeline(step);
        }
    }
}

/// When the work turned to each step.
#[derive(Clone, Default)]
pub struct Timeline(Arc<Mutex<Vec<(String, Instant)>>>);

impl Timeline {
    fn turns(&self) -> std::sync::MutexGuard<'_, Vec<(String, Instant)>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn listener(&self) -> impl Fn(&str) + Send + Sync + 'static {
        let timeline = self.clone();
        move |step| timeline.turns().push((step.to_owned(), Instant::now()))
    }

    pub fn current(&self) -> Option<String> {
        self.turns().last().map(|(step, _)| step.clone())
    }

    /// All the time until now, by step, in the order that they were finished.
    pub fn stages(&self) -> Vec<(String, Duration)> {
        let (mut stages, mut end): (Vec<(String, Duration)>, _) = (Vec::new(), Instant::now());
        for (step, start) in self.turns().iter().rev() {
            let took = std::mem::replace(&mut end, *start) - *start;
            match stages.iter_mut().find(|(known, _)| known == step) {
                Some((_, total)) => *total += took,
                None => stages.push((step.clone(), took)),
            }
        }
        stages.reverse();
        stages
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.end();
    }
}
