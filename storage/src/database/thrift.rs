//! Calls to a Thrift service. Structs are kept by the numbers of their fields, so those that hil does not know survive.

use std::collections::BTreeMap;
use std::io::{BufReader, BufWriter, Read, Write};
use std::net::{TcpStream, ToSocketAddrs};
use std::time::Duration;

use thrift::protocol::{
    TBinaryInputProtocol, TBinaryOutputProtocol, TCompactInputProtocol, TCompactOutputProtocol, TFieldIdentifier,
    TInputProtocol, TListIdentifier, TMapIdentifier, TMessageIdentifier, TMessageType, TOutputProtocol, TSetIdentifier,
    TStructIdentifier, TType,
};
use thrift::transport::{TFramedReadTransport, TFramedWriteTransport};
use thrift::{ApplicationErrorKind, ProtocolErrorKind};

use crate::Error;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// What does not speak Thrift as we do may wait for more, and never answer.
const FIRST_TIMEOUT: Duration = Duration::from_secs(20);
const TIMEOUT: Duration = Duration::from_secs(300);

const MAX_DEPTH: usize = 32;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Value {
    Bool(bool),
    I8(i8),
    I16(i16),
    I32(i32),
    I64(i64),
    Double(f64),
    /// Also a string.
    Bytes(Vec<u8>),
    Struct(BTreeMap<i16, Value>),
    /// With the type of its elements.
    List(TType, Vec<Value>),
    Set(TType, Vec<Value>),
    Map([TType; 2], Vec<(Value, Value)>),
}

/// What a field that is not there reads as.
static NOTHING: Value = Value::Bytes(Vec::new());

impl Value {
    pub fn of(fields: impl IntoIterator<Item = (i16, Self)>) -> Self {
        Self::Struct(fields.into_iter().collect())
    }

    pub fn string(bytes: impl AsRef<[u8]>) -> Self {
        Self::Bytes(bytes.as_ref().into())
    }

    pub fn strings(all: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Self {
        Self::List(TType::String, all.into_iter().map(Self::string).collect())
    }

    pub fn structs(all: Vec<Self>) -> Self {
        Self::List(TType::Struct, all)
    }

    /// Of strings.
    pub fn map(entries: Vec<(Self, Self)>) -> Self {
        Self::Map([TType::String; 2], entries)
    }

    pub fn field(&self, number: i16) -> &Self {
        if let Self::Struct(fields) = self { fields.get(&number).unwrap_or(&NOTHING) } else { &NOTHING }
    }

    pub fn with(mut self, number: i16, value: Self) -> Self {
        if let Self::Struct(fields) = &mut self {
            fields.insert(number, value);
        }
        self
    }

    pub fn bytes(&self) -> &[u8] {
        if let Self::Bytes(bytes) = self { bytes } else { &[] }
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(self.bytes()).into_owned()
    }

    pub fn items(&self) -> &[Self] {
        if let Self::List(_, items) = self { items } else { &[] }
    }

    pub fn entries(&self) -> &[(Self, Self)] {
        if let Self::Map(_, entries) = self { entries } else { &[] }
    }

    fn kind(&self) -> TType {
        match self {
            Self::Bool(_) => TType::Bool,
            Self::I8(_) => TType::I08,
            Self::I16(_) => TType::I16,
            Self::I32(_) => TType::I32,
            Self::I64(_) => TType::I64,
            Self::Double(_) => TType::Double,
            Self::Bytes(_) => TType::String,
            Self::Struct(_) => TType::Struct,
            Self::List(..) => TType::List,
            Self::Set(..) => TType::Set,
            Self::Map(..) => TType::Map,
        }
    }

    fn read(input: &mut dyn TInputProtocol, kind: TType, room: usize) -> thrift::Result<Self> {
        let invalid = |why| thrift::new_protocol_error(ProtocolErrorKind::InvalidData, why);
        let room = room.checked_sub(1).ok_or_else(|| invalid("the answer is nested too deeply"))?;
        let all = |input: &mut dyn TInputProtocol, kind, count: i32| {
            (0..count).map(|_| Self::read(input, kind, room)).collect::<thrift::Result<Vec<_>>>()
        };
        match kind {
            TType::Bool => input.read_bool().map(Self::Bool),
            TType::I08 => input.read_i8().map(Self::I8),
            TType::I16 => input.read_i16().map(Self::I16),
            TType::I32 => input.read_i32().map(Self::I32),
            TType::I64 => input.read_i64().map(Self::I64),
            TType::Double => input.read_double().map(Self::Double),
            TType::String => input.read_bytes().map(Self::Bytes),
            TType::Struct => {
                let mut fields = BTreeMap::new();
                input.read_struct_begin()?;
                while let TFieldIdentifier { field_type, id: Some(number), .. } = input.read_field_begin()?
                    && field_type != TType::Stop
                {
                    fields.insert(number, Self::read(input, field_type, room)?);
                    input.read_field_end()?;
                }
                input.read_struct_end().map(|()| Self::Struct(fields))
            }
            TType::List => {
                let TListIdentifier { element_type, size } = input.read_list_begin()?;
                let items = all(input, element_type, size)?;
                input.read_list_end().map(|()| Self::List(element_type, items))
            }
            TType::Set => {
                let TSetIdentifier { element_type, size } = input.read_set_begin()?;
                let items = all(input, element_type, size)?;
                input.read_set_end().map(|()| Self::Set(element_type, items))
            }
            TType::Map => {
                let map = input.read_map_begin()?;
                let kinds = [map.key_type, map.value_type].map(|kind| kind.unwrap_or(TType::String));
                let entry = |_| Ok((Self::read(input, kinds[0], room)?, Self::read(input, kinds[1], room)?));
                let entries = (0..map.size).map(entry).collect::<thrift::Result<_>>()?;
                input.read_map_end().map(|()| Self::Map(kinds, entries))
            }
            _ => Err(invalid("the answer has a value of no known type")),
        }
    }

    fn write(&self, out: &mut dyn TOutputProtocol) -> thrift::Result<()> {
        match self {
            Self::Bool(value) => out.write_bool(*value),
            Self::I8(value) => out.write_i8(*value),
            Self::I16(value) => out.write_i16(*value),
            Self::I32(value) => out.write_i32(*value),
            Self::I64(value) => out.write_i64(*value),
            Self::Double(value) => out.write_double(*value),
            Self::Bytes(value) => out.write_bytes(value),
            Self::Struct(fields) => {
                out.write_struct_begin(&TStructIdentifier::new(""))?;
                for (&number, value) in fields {
                    out.write_field_begin(&TFieldIdentifier {
                        name: None,
                        field_type: value.kind(),
                        id: Some(number),
                    })?;
                    value.write(out).and_then(|()| out.write_field_end())?;
                }
                out.write_field_stop().and_then(|()| out.write_struct_end())
            }
            Self::List(kind, items) => {
                out.write_list_begin(&TListIdentifier::new(*kind, items.len() as i32))?;
                items.iter().try_for_each(|item| item.write(out)).and_then(|()| out.write_list_end())
            }
            Self::Set(kind, items) => {
                out.write_set_begin(&TSetIdentifier::new(*kind, items.len() as i32))?;
                items.iter().try_for_each(|item| item.write(out)).and_then(|()| out.write_set_end())
            }
            Self::Map([keys, values], entries) => {
                out.write_map_begin(&TMapIdentifier::new(*keys, *values, entries.len() as i32))?;
                entries.iter().try_for_each(|(key, value)| key.write(out).and_then(|()| value.write(out)))?;
                out.write_map_end()
            }
        }
    }
}

/// Why a call has no answer.
pub(super) enum Fault {
    /// The connection is of no more use.
    Lost(Error),
    UnknownMethod(Error),
    /// One of the method's own exceptions, by its number.
    Raised(i16, Error),
}

impl From<Fault> for Error {
    fn from((Fault::Lost(error) | Fault::UnknownMethod(error) | Fault::Raised(_, error)): Fault) -> Self {
        error
    }
}

#[derive(Clone)]
pub(super) struct Endpoint {
    /// Such as "the Hive metastore".
    pub name: &'static str,
    /// `host:port`.
    pub address: String,
    pub is_framed: bool,
    pub is_compact: bool,
    /// What to check if it does not answer as it should.
    pub advice: &'static str,
}

pub(super) struct Client {
    endpoint: Endpoint,
    stream: TcpStream,
    input: Box<dyn TInputProtocol>,
    output: Box<dyn TOutputProtocol>,
    calls: i32,
}

/// `host`, with `port` unless it has one.
pub(super) fn with_port(host: &str, port: u16) -> String {
    if host.rsplit(']').next().is_some_and(|end| end.contains(':')) {
        host.to_owned()
    } else {
        format!("{host}:{port}")
    }
}

impl Endpoint {
    fn unreachable(&self, cause: impl std::fmt::Display) -> Error {
        Error::new(format!("cannot reach {} at {}: {cause}", self.name, self.address)).hint(self.advice)
    }

    pub fn connect(&self) -> crate::Result<Client> {
        let connect = || {
            let mut stream = Err(std::io::ErrorKind::NotFound.into());
            for address in self.address.to_socket_addrs()? {
                stream = stream.or_else(|_| TcpStream::connect_timeout(&address, CONNECT_TIMEOUT));
            }
            let stream = stream?;
            stream.set_nodelay(true)?;
            stream.set_read_timeout(Some(FIRST_TIMEOUT)).and_then(|()| stream.set_write_timeout(Some(TIMEOUT)))?;
            Ok((BufReader::new(stream.try_clone()?), BufWriter::new(stream.try_clone()?), stream))
        };
        let (input, output, stream) = connect().map_err(|cause| self.unreachable(Error::of_io(&cause)))?;
        let (input, output): (Box<dyn Read>, Box<dyn Write>) = match self.is_framed {
            true => (Box::new(TFramedReadTransport::new(input)), Box::new(TFramedWriteTransport::new(output))),
            false => (Box::new(input), Box::new(output)),
        };
        let (input, output): (Box<dyn TInputProtocol>, Box<dyn TOutputProtocol>) = match self.is_compact {
            true => (Box::new(TCompactInputProtocol::new(input)), Box::new(TCompactOutputProtocol::new(output))),
            false => {
                (Box::new(TBinaryInputProtocol::new(input, true)), Box::new(TBinaryOutputProtocol::new(output, true)))
            }
        };
        Ok(Client { endpoint: self.clone(), stream, input, output, calls: 0 })
    }
}

impl Client {
    /// `arguments` are numbered from 1.
    pub fn call(&mut self, method: &str, arguments: impl IntoIterator<Item = Value>) -> Result<Value, Fault> {
        self.calls += 1;
        self.send(method, &Value::of((1..).zip(arguments))).map_err(|cause| self.fault(cause))?;
        if self.calls == 1 {
            self.check_first_answer().map_err(Fault::Lost)?;
        }
        let Value::Struct(mut outcome) = self.receive().map_err(|cause| self.fault(cause))? else {
            return Ok(NOTHING.clone());
        };
        match outcome.pop_first() {
            Some((number @ 1.., raised)) => Err(Fault::Raised(number, self.says(&raised.field(1).text()))),
            answer => Ok(answer.map_or(NOTHING.clone(), |(_, answer)| answer)),
        }
    }

    /// Java's messages go on with a trace.
    fn says(&self, message: &str) -> Error {
        Error::new(format!("{} says: {}", self.endpoint.name, message.lines().next().unwrap_or_default()))
    }

    fn send(&mut self, method: &str, arguments: &Value) -> thrift::Result<()> {
        self.output.write_message_begin(&TMessageIdentifier::new(method, TMessageType::Call, self.calls))?;
        arguments.write(&mut *self.output)?;
        self.output.write_message_end().and_then(|()| self.output.flush())
    }

    fn check_first_answer(&self) -> crate::Result<()> {
        let mut first = [0];
        let peeked = self.stream.peek(&mut first).and_then(|_| self.stream.set_read_timeout(Some(TIMEOUT)));
        peeked.map_err(|cause| match cause.kind() {
            std::io::ErrorKind::WouldBlock | std::io::ErrorKind::TimedOut => {
                self.endpoint.unreachable(format!("no answer in {} seconds", FIRST_TIMEOUT.as_secs()))
            }
            _ => self.endpoint.unreachable(Error::of_io(&cause)),
        })?;
        // These are how a SASL server turns down a client that does not greet it.
        if let [3 | 4] = first {
            let Endpoint { name, address, .. } = &self.endpoint;
            return Err(Error::new(format!(
                "{name} at {address} wants Kerberos or other SASL, which hil does not have"
            ))
            .hint("use one that needs no login, on a trusted network"));
        }
        Ok(())
    }

    fn receive(&mut self) -> thrift::Result<Value> {
        let answer = match self.input.read_message_begin()?.message_type {
            TMessageType::Exception => Err(thrift::Error::read_application_error_from_in_protocol(&mut *self.input)?),
            _ => Ok(Value::read(&mut *self.input, TType::Struct, MAX_DEPTH)?),
        };
        self.input.read_message_end().and(answer.map_err(thrift::Error::Application))
    }

    fn fault(&self, cause: thrift::Error) -> Fault {
        match cause {
            thrift::Error::Application(own) if own.kind == ApplicationErrorKind::UnknownMethod => {
                Fault::UnknownMethod(self.says(&own.message).hint(self.endpoint.advice))
            }
            thrift::Error::Application(own) => Fault::Lost(self.says(&own.message)),
            thrift::Error::Transport(_) => Fault::Lost(self.endpoint.unreachable("the connection was lost")),
            _ => Fault::Lost(self.endpoint.unreachable("its answer is not in the expected protocol")),
        }
    }
}

/// Refuses what is left in a URL, once the parameters that are `known` have been taken.
pub(super) fn check_parameters(url: &super::Url, known: &str) -> crate::Result<()> {
    let Some(other) = url.parameters().first() else { return Ok(()) };
    let name = other.split('=').next().unwrap_or_default();
    Err(Error::new(format!("there is no parameter `{name}` here")).hint(format!("the parameters are {known}")))
}
