//! Text to vectors, by a model in this process or by a service.

use toolcrib_catalog::text::clip;
use xxhash_rust::xxh3::Xxh3;

use super::local::{Local, MAX_TOKENS};
use super::tool_text::TEXT_FORMAT;

const TEXT_BYTES: usize = MAX_TOKENS * 12;
/// Its vector tells how many dimensions there are.
const PROBE: &str = "tool";

/// What makes up an encoder.
pub struct EncoderFiles {
    pub onnx: Vec<u8>,
    pub tokenizer_json: Vec<u8>,
    pub pooling: Pooling,
    pub network: Network,
    /// Put before each request and each tool, for models trained with such markers.
    pub query_prefix: String,
    pub tool_prefix: String,
}

/// What an ONNX file is known to be.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Network {
    /// The default encoder's quantised file, by its checksum. If `adapted`, it is taught to match requests with tools.
    Default {
        adapted: bool,
    },
    Other,
}

/// How the vectors of a text's tokens become one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Pooling {
    Mean,
    FirstToken,
}

#[derive(Debug, thiserror::Error)]
pub enum EncoderError {
    #[error("its tokenizer.json cannot be used: {0}")]
    Tokenizer(#[from] tokenizers::Error),
    #[error("its ONNX file cannot be loaded: {0}")]
    Load(#[from] rten::LoadError),
    #[error("it failed to run: {0}")]
    Run(#[from] rten::RunError),
    #[error("it is not a text encoder: {0}")]
    Unsuitable(String),
    #[error("{0}")]
    Service(String),
}

impl EncoderError {
    pub(super) fn unsuitable(why: impl std::fmt::Display) -> Self {
        Self::Unsuitable(why.to_string())
    }
}

/// A model that runs elsewhere. Its calls block.
pub trait EmbeddingService: Send + Sync {
    /// One vector for each text, in order. It may take its time.
    fn embed_batch(&self, texts: &[String]) -> Result<Vec<Vec<f32>>, String>;

    /// Someone is waiting for this one.
    fn embed_query(&self, text: String) -> Result<Vec<f32>, String>;

    /// Why the last query got no vector.
    fn failure(&self) -> Option<String>;
}

enum Backend {
    Local(Box<Local>),
    Service(Box<dyn EmbeddingService>),
}

pub struct Encoder {
    backend: Backend,
    pub(super) query_prefix: String,
    pub(super) tool_prefix: String,
    pub(crate) is_adapted: bool,
    dimensions: usize,
    fingerprint: u64,
}

impl Encoder {
    pub fn load(files: EncoderFiles) -> Result<Self, EncoderError> {
        let EncoderFiles { onnx, tokenizer_json, pooling, network, query_prefix, tool_prefix } = files;
        let is_adapted = network == Network::Default { adapted: true };
        let adapter = if is_adapted { super::minilm::ADAPTER } else { &[] };
        let settings = format!("{network:?}\0{pooling:?}\0{query_prefix}\0{tool_prefix}");
        let fingerprint = hash([&onnx, adapter, &tokenizer_json, settings.as_bytes()]);
        let model = Local::load(onnx, network, &tokenizer_json, pooling)?;
        let dimensions = model.embed(&[PROBE.into()])?.concat().len();
        Ok(Self {
            backend: Backend::Local(model.into()),
            query_prefix,
            tool_prefix,
            is_adapted,
            dimensions,
            fingerprint,
        })
    }

    /// `name` tells the service and its model from any other.
    pub fn served_by(
        service: Box<dyn EmbeddingService>,
        name: &str,
        query_prefix: String,
        tool_prefix: String,
    ) -> Result<Self, EncoderError> {
        let dimensions = service.embed_batch(&[PROBE.into()]).map_err(EncoderError::Service)?.concat().len();
        if dimensions == 0 {
            return Err(EncoderError::unsuitable("its vectors are empty"));
        }
        let fingerprint = hash([format!("{name}\0{dimensions}\0{query_prefix}\0{tool_prefix}").as_bytes()]);
        Ok(Self {
            backend: Backend::Service(service),
            query_prefix,
            tool_prefix,
            is_adapted: false,
            dimensions,
            fingerprint,
        })
    }

    pub fn dimensions(&self) -> usize {
        self.dimensions
    }

    /// Differs between any two encoders whose vectors cannot be mixed.
    pub fn fingerprint(&self) -> u64 {
        self.fingerprint
    }

    /// `None` for a model in this process.
    pub fn service(&self) -> Option<&dyn EmbeddingService> {
        match &self.backend {
            Backend::Local(_) => None,
            Backend::Service(service) => Some(&**service),
        }
    }

    /// A unit vector.
    pub(crate) fn embed_query(&self, query: &str) -> Result<Vec<f32>, EncoderError> {
        let text = marked(&self.query_prefix, query);
        self.checked(match &self.backend {
            Backend::Local(model) => model.embed(&[text])?.concat(),
            Backend::Service(service) => service.embed_query(text).map_err(EncoderError::Service)?,
        })
    }

    /// A unit vector for each of these [`marked`] texts.
    pub(super) fn embed_all(&self, texts: &[String]) -> Result<Vec<Vec<f32>>, EncoderError> {
        let vectors = match &self.backend {
            Backend::Local(model) => model.embed(texts)?,
            Backend::Service(service) => service.embed_batch(texts).map_err(EncoderError::Service)?,
        };
        vectors.into_iter().map(|vector| self.checked(vector)).collect()
    }

    fn checked(&self, vector: Vec<f32>) -> Result<Vec<f32>, EncoderError> {
        if vector.len() != self.dimensions || vector.iter().any(|value| !value.is_finite()) {
            return Err(EncoderError::unsuitable(format!("it gave other than {} finite numbers", self.dimensions)));
        }
        Ok(normalised(vector))
    }
}

/// A text as the model is given it.
pub(super) fn marked(prefix: &str, text: &str) -> String {
    format!("{prefix}{}", clip(text, TEXT_BYTES))
}

fn hash<const PARTS: usize>(parts: [&[u8]; PARTS]) -> u64 {
    let mut hasher = Xxh3::with_seed(TEXT_FORMAT.into());
    parts.iter().for_each(|part| hasher.update(part));
    hasher.digest()
}

pub(super) fn normalised(mut vector: Vec<f32>) -> Vec<f32> {
    let length = vector.iter().map(|value| value * value).sum::<f32>().sqrt().max(f32::MIN_POSITIVE);
    vector.iter_mut().for_each(|value| *value /= length);
    vector
}
