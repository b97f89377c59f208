//! The language server. It reads plain files for their columns, and never a database or standard input.

mod assist;
mod document;

use std::collections::HashMap;
use std::error::Error;

use document::Document;
use hil_transform::Packs;
use lsp_server::{Connection, ErrorCode, Message, Notification, Request, Response};
use lsp_types::notification::{self as told, Notification as _};
use lsp_types::request::{self as asked, Request as _};
use lsp_types::{
    CompletionOptions, CompletionResponse, HoverProviderCapability, OneOf, PublishDiagnosticsParams,
    ServerCapabilities, TextDocumentSyncKind, TextDocumentSyncOptions,
};

type Result<T> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

struct Server {
    connection: Connection,
    documents: HashMap<String, Document>,
    packs: Packs,
    /// The manual's page on the functions.
    reference: &'static str,
}

/// On standard input and output, until the editor ends it.
pub fn run(packs: Packs, reference: &'static str) -> Result<()> {
    let (connection, threads) = Connection::stdio();
    let sync = TextDocumentSyncOptions {
        open_close: Some(true),
        change: Some(TextDocumentSyncKind::FULL),
        save: Some(true.into()),
        ..Default::default()
    };
    connection.initialize(serde_json::to_value(ServerCapabilities {
        text_document_sync: Some(sync.into()),
        hover_provider: Some(HoverProviderCapability::Simple(true)),
        completion_provider: Some(CompletionOptions {
            trigger_characters: Some(vec![".".to_owned()]),
            ..Default::default()
        }),
        document_formatting_provider: Some(OneOf::Left(true)),
        ..Default::default()
    })?)?;
    Server { connection, documents: HashMap::new(), packs, reference }.serve()?;
    Ok(threads.join()?)
}

impl Server {
    fn serve(mut self) -> Result<()> {
        while let Ok(message) = self.connection.receiver.recv() {
            match message {
                Message::Request(request) => {
                    self.examine()?;
                    if self.connection.handle_shutdown(&request)? {
                        break;
                    }
                    self.connection.sender.send(self.answer(request).into())?;
                }
                Message::Notification(notification) => self.hear(notification)?,
                Message::Response(_) => {}
            }
            // Only the last of a burst of keystrokes is examined.
            if self.connection.receiver.is_empty() {
                self.examine()?;
            }
        }
        Ok(())
    }

    fn publish(&self, uri: lsp_types::Uri, diagnostics: Vec<lsp_types::Diagnostic>) -> Result<()> {
        let params = PublishDiagnosticsParams::new(uri, diagnostics, None);
        Ok(self
            .connection
            .sender
            .send(Notification::new(told::PublishDiagnostics::METHOD.to_owned(), params).into())?)
    }

    fn examine(&mut self) -> Result<()> {
        let changed = self
            .documents
            .values_mut()
            .filter_map(|document| Some((document.uri.clone(), document.examine(self.packs)?)));
        changed.collect::<Vec<_>>().into_iter().try_for_each(|(uri, diagnostics)| self.publish(uri, diagnostics))
    }

    /// The protocol has no way to refuse a notification, so one that cannot be read is passed over.
    fn hear(&mut self, notification: Notification) -> Result<()> {
        fn params<N: told::Notification>(notification: &Notification) -> Option<N::Params> {
            (notification.method == N::METHOD).then(|| serde_json::from_value(notification.params.clone()).ok())?
        }
        if let Some(opened) = params::<told::DidOpenTextDocument>(&notification).map(|params| params.text_document) {
            self.documents.insert(opened.uri.to_string(), Document::new(opened.uri, opened.text));
        } else if let Some(mut params) = params::<told::DidChangeTextDocument>(&notification) {
            let document = self.documents.get_mut(params.text_document.uri.as_str());
            document
                .zip(params.content_changes.pop())
                .into_iter()
                .for_each(|(document, change)| document.replace(change.text));
        } else if params::<told::DidSaveTextDocument>(&notification).is_some() {
            // It may be one that the others import.
            self.documents.values_mut().for_each(Document::forget_files);
        } else if let Some(closed) =
            params::<told::DidCloseTextDocument>(&notification).map(|params| params.text_document)
        {
            self.documents.remove(closed.uri.as_str());
            self.publish(closed.uri, Vec::new())?;
        }
        Ok(())
    }

    fn answer(&self, request: Request) -> Response {
        fn by<R: asked::Request>(request: Request, answer: impl FnOnce(R::Params) -> R::Result) -> Response {
            match serde_json::from_value(request.params) {
                Ok(params) => Response::new_ok(request.id, answer(params)),
                Err(cause) => Response::new_err(request.id, ErrorCode::InvalidParams as i32, cause.to_string()),
            }
        }
        let document = |identifier: &lsp_types::TextDocumentIdentifier| self.documents.get(identifier.uri.as_str());
        match request.method.as_str() {
            asked::HoverRequest::METHOD => by::<asked::HoverRequest>(request, |params| {
                let place = params.text_document_position_params;
                assist::hover(document(&place.text_document)?, place.position, self.reference)
            }),
            asked::Completion::METHOD => by::<asked::Completion>(request, |params| {
                let place = params.text_document_position;
                Some(CompletionResponse::Array(assist::complete(
                    document(&place.text_document)?,
                    place.position,
                    self.reference,
                )))
            }),
            asked::Formatting::METHOD => {
                by::<asked::Formatting>(request, |params| document(&params.text_document)?.format())
            }
            other => {
                Response::new_err(request.id, ErrorCode::MethodNotFound as i32, format!("`{other}` is not supported"))
            }
        }
    }
}
