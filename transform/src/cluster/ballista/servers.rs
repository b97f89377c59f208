//! Ballista's scheduler and executor, with our plan node.

use std::net::{IpAddr, SocketAddr, TcpListener};
use std::num::NonZeroUsize;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use ballista_executor::executor_process::{ExecutorProcessConfig, start_executor_process};
use ballista_executor::health::ExecutorHealth;
use ballista_scheduler::cluster::BallistaCluster;
use ballista_scheduler::config::{SchedulerConfig, TaskDistributionPolicy};
use ballista_scheduler::scheduler_process::{create_scheduler, start_grpc_service_with_listener};
use datafusion_proto::protobuf::{LogicalPlanNode, PhysicalPlanNode};
use hil_lang::Diagnostic;

use super::client::Client;
use super::codec::Codec;
use super::{FAILURE_MARK, VERSION_MARK};
use crate::cluster::task::Worker;
use crate::failure::{Failure, Result, fail};

/// An executor is taken for lost after so many seconds without the heartbeat that it sends every second.
const LOST_AFTER_SECONDS: u64 = 15;

/// How long an executor waits for its scheduler to start.
const STARTING: Duration = Duration::from_secs(5);

pub struct SchedulerOptions {
    pub address: SocketAddr,
    /// The name by which executors reach it, if that is not its address.
    pub advertised: Option<String>,
}

pub struct ExecutorOptions {
    pub scheduler: String,
    /// Where other executors fetch from it. Port 0 is any free one.
    pub address: SocketAddr,
    /// Where the scheduler reaches it.
    pub control_port: u16,
    pub advertised: Option<String>,
    pub threads: Option<NonZeroUsize>,
    /// For the buffers of shuffles.
    pub memory: Option<u64>,
}

/// Passes on Ballista's warnings, but for those that a driver shows as its own.
struct Warnings(fn(&str));

impl log::Log for Warnings {
    fn enabled(&self, metadata: &log::Metadata) -> bool {
        metadata.target().starts_with("ballista")
    }

    fn log(&self, record: &log::Record) {
        let text = record.args().to_string();
        if self.enabled(record.metadata()) && !text.contains(FAILURE_MARK) && !text.contains(VERSION_MARK) {
            self.0(&format!("warning: {text:.600}"));
        }
    }

    fn flush(&self) {}
}

fn listen(address: SocketAddr) -> Result<(TcpListener, u16)> {
    let listen = || TcpListener::bind(address).and_then(|listener| Ok((listener.local_addr()?.port(), listener)));
    let (port, listener) = listen().map_err(|cause| {
        Diagnostic::error(format!("cannot listen on {address}: {}", hil_storage::Error::from(cause)))
    })?;
    Ok((listener, port))
}

/// As it is written in a URL.
fn host(address: IpAddr) -> String {
    if address.is_ipv6() { format!("[{address}]") } else { address.to_string() }
}

fn serve(tell: fn(&str), server: impl Future<Output = ballista_core::error::Result<()>>) -> Result<()> {
    static WARNINGS: OnceLock<Warnings> = OnceLock::new();
    if log::set_logger(WARNINGS.get_or_init(|| Warnings(tell))).is_ok() {
        log::set_max_level(log::LevelFilter::Warn);
    }
    let runtime = tokio::runtime::Runtime::new().map_err(Failure::internal)?;
    let outcome = runtime.block_on(server);
    runtime.shutdown_background();
    Ok(outcome.map_err(|cause| Diagnostic::error(format!("Ballista has stopped: {cause}")))?)
}

/// Runs until the process ends. `tell` gets where it listens, and then any warnings.
pub fn serve_scheduler(options: SchedulerOptions, tell: fn(&str)) -> std::result::Result<(), Vec<Diagnostic>> {
    scheduler(options, tell).map_err(|failure| failure.0)
}

fn scheduler(SchedulerOptions { address, advertised }: SchedulerOptions, tell: fn(&str)) -> Result<()> {
    if advertised.is_none() && address.ip().is_unspecified() {
        let nameless = Diagnostic::error(format!("executors cannot report to {}", address.ip()));
        return fail(nameless.hint("give the name by which they reach this machine, with `--advertise`"));
    }
    let (listener, port) = listen(address)?;
    let config = SchedulerConfig {
        bind_host: host(address.ip()),
        bind_port: port,
        external_host: advertised.unwrap_or_else(|| host(address.ip())),
        task_distribution: TaskDistributionPolicy::RoundRobin,
        executor_timeout_seconds: LOST_AFTER_SECONDS,
        expire_dead_executor_interval_seconds: 1,
        // Once a job is done, its results are in the work folder.
        finished_job_data_clean_up_interval_seconds: 1,
        finished_job_state_clean_up_interval_seconds: 600,
        override_physical_codec: Some(Arc::new(Codec::default())),
        ..SchedulerConfig::default()
    };
    serve(tell, async {
        let (cluster, url) = (BallistaCluster::new_from_config(&config).await?, config.scheduler_endpoint());
        let scheduler = create_scheduler::<LogicalPlanNode, PhysicalPlanNode>(cluster, Arc::new(config)).await?;
        listener.set_nonblocking(true)?;
        tell(&format!("the scheduler is at df://{url}"));
        start_grpc_service_with_listener(tokio::net::TcpListener::from_std(listener)?, scheduler).await
    })
}

/// Runs until a signal stops it. `tell` gets its name once it has joined, and any warnings.
pub fn serve_executor(options: ExecutorOptions, tell: fn(&str)) -> std::result::Result<(), Vec<Diagnostic>> {
    executor(options, tell).map_err(|failure| failure.0)
}

fn executor(options: ExecutorOptions, tell: fn(&str)) -> Result<()> {
    let ExecutorOptions { scheduler, address, control_port, advertised, threads, memory } = options;
    let (client, started) = (Client::new(&scheduler)?, Instant::now());
    let greeting = loop {
        match client.greet() {
            Err(_) if started.elapsed() < STARTING => std::thread::sleep(Duration::from_millis(100)),
            outcome => break outcome?,
        }
    };
    client.check_version(&greeting)?;
    let folder = tempfile::Builder::new().prefix("hil-executor-").tempdir().map_err(|cause| {
        let (folder, cause) = (std::env::temp_dir(), hil_storage::Error::from(cause));
        Diagnostic::error(format!("cannot make a folder for shuffles in {}: {cause}", folder.display()))
    })?;
    // Ballista must know its ports before it listens on them.
    let ((_, port), (_, grpc_port)) = (listen(address)?, listen(SocketAddr::new(address.ip(), control_port))?);
    let external_host = advertised.or((!address.ip().is_unspecified()).then(|| host(address.ip())));
    let threads = threads.or(std::thread::available_parallelism().ok()).unwrap_or(NonZeroUsize::MIN);
    let machine = external_host.clone().or_else(sysinfo::System::host_name).unwrap_or_else(|| host(address.ip()));
    let (name, health) = (format!("{machine}:{port}"), ExecutorHealth::new());
    let config = ExecutorProcessConfig {
        bind_host: host(address.ip()),
        external_host,
        port,
        grpc_port,
        scheduler_host: client.host,
        scheduler_port: client.port,
        vcores: threads.get(),
        work_dir: Some(folder.path().to_string_lossy().into_owned()),
        executor_heartbeat_interval_seconds: 1,
        memory_pool_size: memory,
        override_physical_codec: Some(Arc::new(Codec::of_executor(Worker { name: name.clone(), threads }))),
        health: health.clone(),
        ..ExecutorProcessConfig::default()
    };
    serve(tell, async move {
        tokio::spawn(async move {
            while !health.is_ready() {
                tokio::time::sleep(Duration::from_millis(10)).await;
            }
            tell(&format!("the executor {name} has joined {scheduler}"));
        });
        start_executor_process(Arc::new(config)).await
    })
}
