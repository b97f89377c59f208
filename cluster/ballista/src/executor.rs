//! An executor, put together from Ballista's parts. Its own process could neither cancel a task that it has pulled,
//! nor ask for the next without a pause.

use std::net::SocketAddr;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use arrow_flight::flight_service_server::FlightServiceServer;
use ballista_core::serde::protobuf::executor_grpc_server::ExecutorGrpcServer;
use ballista_core::serde::protobuf::scheduler_grpc_client::SchedulerGrpcClient;
use ballista_core::serde::protobuf::{ExecutorRegistration, ExecutorStoppedParams};
use ballista_core::serde::{BallistaCodec, BallistaLogicalExtensionCodec};
use ballista_core::utils::{GrpcServerConfig, create_grpc_server, default_config_producer};
use ballista_executor::execution_engine::DefaultExecutionEngine;
use ballista_executor::execution_loop::poll_loop;
use ballista_executor::executor::Executor;
use ballista_executor::executor_process::{ExecutorProcessConfig, structure_executor_metadata};
use ballista_executor::flight_service::BallistaFlightService;
use ballista_executor::health::ExecutorHealth;
use ballista_executor::metrics::LoggingMetricsCollector;
use ballista_executor::terminate::sig_term;
use datafusion::execution::runtime_env::RuntimeEnvBuilder;
use hil_cluster::Worker;
use hil_lang::Diagnostic;
use hil_transform::failure::{Failure, Result};
use tokio::sync::Notify;
use tonic::transport::server::TcpIncoming;

use crate::client::Client;
use crate::codec::Codec;
use crate::node::Post;
use crate::peers::{Connections, Control};
use crate::server::{host, listen, machine_name, serve, stopped};

/// How long it waits for its scheduler to start.
const STARTING: Duration = Duration::from_secs(5);

/// It asks for work more and more seldom while there is none, within these.
const PAUSES: [Duration; 2] = [Duration::from_millis(3), Duration::from_millis(250)];

pub struct ExecutorOptions {
    pub scheduler: String,
    /// Port 0 is any free one.
    pub address: SocketAddr,
    /// The name by which others reach it, if that is not its address.
    pub advertised: Option<String>,
    pub threads: Option<NonZeroUsize>,
}

/// Runs until a signal stops it. `tell` gets its name once it has joined, and any warnings.
pub fn serve_executor(options: ExecutorOptions, tell: fn(&str)) -> std::result::Result<(), Vec<Diagnostic>> {
    let client = greeted(&options.scheduler).map_err(|failure| failure.0)?;
    let folder = tempfile::Builder::new().prefix("hil-executor-").tempdir().map_err(|cause| {
        let (folder, cause) = (std::env::temp_dir(), hil_storage::Error::from(cause));
        vec![Diagnostic::error(format!("cannot make a folder for shuffles in {}: {cause}", folder.display()))]
    })?;
    serve(tell, work(options, &client, folder.path().to_owned(), tell))
}

fn greeted(scheduler: &str) -> Result<Client> {
    let (client, started) = (Client::new(scheduler)?, Instant::now());
    loop {
        match client.greet() {
            Err(_) if started.elapsed() < STARTING => std::thread::sleep(PAUSES[1]),
            greeting => return client.check_version(&greeting?).map(|()| client),
        }
    }
}

fn executor(metadata: ExecutorRegistration, folder: PathBuf, threads: usize) -> Executor {
    let engine = Arc::new(DefaultExecutionEngine::with_client_pool(Arc::new(Connections::default())));
    let (path, metrics) = (folder.to_string_lossy().into_owned(), Arc::new(LoggingMetricsCollector::default()));
    let runtime = Arc::new(move |_: &_| RuntimeEnvBuilder::new().with_temp_file_path(&folder).build_arc());
    Executor::new(metadata, &path, runtime, Arc::new(default_config_producer), Arc::default(), metrics, threads, engine)
}

async fn work(options: ExecutorOptions, client: &Client, folder: PathBuf, tell: fn(&str)) -> Result<()> {
    let (listener, port) = listen(options.address)?;
    let threads = options.threads.or(std::thread::available_parallelism().ok()).unwrap_or(NonZeroUsize::MIN);
    // With none, the scheduler goes by where its requests come from.
    let external_host = options.advertised.or(host(options.address.ip()));
    let name = format!("{}:{port}", external_host.clone().unwrap_or_else(machine_name));
    let config = Arc::new(ExecutorProcessConfig { external_host, port, grpc_port: port, ..Default::default() });
    let executor =
        Arc::new(executor(structure_executor_metadata(&config, threads.get() as u32), folder, threads.get()));

    let server = create_grpc_server(&GrpcServerConfig::default())
        .add_service(FlightServiceServer::new(BallistaFlightService::new(executor.work_dir.clone())))
        .add_service(ExecutorGrpcServer::new(Control(executor.clone())))
        .serve_with_incoming(TcpIncoming::from(listener).with_nodelay(Some(true)));
    let post = Arc::new(Post::new(Worker { name: name.clone(), threads }));
    let codec: BallistaCodec = BallistaCodec::new(
        Arc::new(BallistaLogicalExtensionCodec::default()),
        Arc::new(Codec::of_executor(post.clone())),
    );
    let (mut scheduler, nudge, health) =
        (SchedulerGrpcClient::new(client.channel.clone()), Arc::new(Notify::new()), ExecutorHealth::new());
    let polling = poll_loop(scheduler.clone(), executor, codec, Some(nudge.clone()), None, health.clone());
    let nudging = async {
        let mut joined = Some(format!("the executor {name} has joined {}", options.scheduler));
        loop {
            joined.take_if(|_| health.is_ready()).into_iter().for_each(|news| tell(&news));
            tokio::time::sleep((post.idle() / 16).clamp(PAUSES[0], PAUSES[1])).await;
            // A scheduler that is away is asked once a second.
            if health.is_ready() {
                nudge.notify_one();
            }
        }
    };
    tokio::select! {
        biased;
        signal = sig_term() => signal.map_err(Failure::internal)?,
        signal = tokio::signal::ctrl_c() => signal.map_err(Failure::internal)?,
        ended = tokio::spawn(server) => return ended.map_err(stopped)?.map_err(stopped),
        ended = polling => return ended.map_err(stopped),
        () = nudging => {}
    }
    let farewell = ExecutorStoppedParams { executor_id: config.executor_id.clone(), reason: "a signal".to_owned() };
    // If the scheduler does not hear it, it finds out later.
    let _ = tokio::time::timeout(Duration::from_secs(2), scheduler.executor_stopped(farewell)).await;
    Ok(())
}
