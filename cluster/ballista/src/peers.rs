//! An executor's dealings with the others: the scheduler's calls to it, and its connections to those it fetches from.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use async_trait::async_trait;
use ballista_core::client::BallistaClient;
use ballista_core::client_pool::{BallistaClientPool, PooledClient};
use ballista_core::extension::BallistaConfigGrpcEndpoint;
use ballista_core::serde::protobuf as message;
use ballista_core::serde::protobuf::executor_grpc_server::ExecutorGrpc;
use ballista_core::utils::GrpcClientConfig;
use ballista_executor::executor::Executor;
use tonic::{Request, Response, Status};

type Answer<T> = Result<Response<T>, Status>;

/// Cancels tasks. All else comes with the answers to its requests for work.
pub(crate) struct Control(pub Arc<Executor>);

fn pulled<T>() -> Answer<T> {
    Err(Status::unimplemented("this executor pulls its work"))
}

#[async_trait]
impl ExecutorGrpc for Control {
    async fn cancel_tasks(&self, request: Request<message::CancelTasksParams>) -> Answer<message::CancelTasksResult> {
        let mut cancelled = true;
        for task in request.into_inner().task_infos {
            cancelled &=
                self.0.cancel_task(task.job_id.into(), task.stage_id as usize, task.task_id as usize).await.is_ok();
        }
        Ok(Response::new(message::CancelTasksResult { cancelled }))
    }

    /// One that was only silent for a while joins again.
    async fn stop_executor(&self, _: Request<message::StopExecutorParams>) -> Answer<message::StopExecutorResult> {
        Ok(Response::new(message::StopExecutorResult {}))
    }

    async fn launch_task(&self, _: Request<message::LaunchTaskParams>) -> Answer<message::LaunchTaskResult> {
        pulled()
    }

    async fn launch_multi_task(
        &self,
        _: Request<message::LaunchMultiTaskParams>,
    ) -> Answer<message::LaunchMultiTaskResult> {
        pulled()
    }

    async fn remove_job_data(&self, _: Request<message::RemoveJobDataParams>) -> Answer<message::RemoveJobDataResult> {
        pulled()
    }
}

type Idle = HashMap<(String, u16), Vec<BallistaClient>>;

/// Without these, each of the millions of fetches of a large shuffle would use up a port.
#[derive(Clone, Default)]
pub(crate) struct Connections(Arc<Mutex<Idle>>);

impl Connections {
    fn idle(&self) -> MutexGuard<'_, Idle> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl std::fmt::Debug for Connections {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("Connections")
    }
}

#[async_trait]
impl BallistaClientPool for Connections {
    async fn acquire(
        &self,
        host: &str,
        port: u16,
        config: &GrpcClientConfig,
        endpoint: Option<Arc<BallistaConfigGrpcEndpoint>>,
    ) -> ballista_core::error::Result<PooledClient> {
        let (peer, pool) = ((host.to_owned(), port), self.clone());
        let idle = self.idle().get_mut(&peer).and_then(Vec::pop);
        let client = match idle {
            Some(client) => client,
            None => {
                let (size, retries, pause) =
                    (config.max_message_size, config.io_retries_times, config.io_retry_wait_time_ms);
                let windows = (config.initial_connection_window_size, config.initial_stream_window_size);
                BallistaClient::try_new(host, port, size, false, endpoint, retries, pause, windows.0, windows.1).await?
            }
        };
        Ok(PooledClient::new(client, Box::new(move |client| pool.idle().entry(peer).or_default().push(client))))
    }

    async fn evict_idle(&self) {
        self.idle().clear();
    }
}
