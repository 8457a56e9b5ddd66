//! Finds the files of the configured encoder, in a folder or on the Hugging Face hub.

use std::path::Path;

use tokio::sync::watch;
use toolcrib_config::Search;
use toolcrib_search::{Encoder, EncoderFiles, Network, Pooling};

use super::Meaning;
use super::hub::{Pin, Repository};
use crate::upkeep::off_thread;

const DEFAULT_MODEL: &str = Search::DEFAULT_ENCODER;
const DEFAULT_PIN: Pin = Pin {
    commit: "751bff37182d3f1213fa05d7196b954e230abad9",
    sha256: &[
        (ONNX_FILES[0], "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1"),
        (TOKENIZER_FILE, "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0"),
    ],
};

/// Where repositories keep their ONNX export, fastest first.
const ONNX_FILES: [&str; 3] = ["onnx/model_quantized.onnx", "onnx/model.onnx", "model.onnx"];
const TOKENIZER_FILE: &str = "tokenizer.json";
const POOLING_FILE: &str = "1_Pooling/config.json";

pub(super) async fn load(
    settings: &Search,
    cache: &Path,
    progress: &watch::Sender<Meaning>,
) -> Result<Encoder, String> {
    let name = settings.encoder.as_deref().unwrap_or(DEFAULT_MODEL);
    let loaded = async {
        let repository = match name {
            DEFAULT_MODEL => Repository::pinned(name, cache, &DEFAULT_PIN),
            _ if Path::new(name).is_absolute() => Repository::folder(name.as_ref()),
            _ => Repository::latest(name, cache).await?,
        };
        let onnx_files = settings.encoder_file.as_deref().map_or(ONNX_FILES.to_vec(), |file| vec![file]);
        let is_new = !repository.has(TOKENIZER_FILE);
        // The default model is known to have no such file, and any other is asked for it only once.
        let pooling = match name != DEFAULT_MODEL && (is_new || repository.has(POOLING_FILE)) {
            true => repository.first_of(&[POOLING_FILE], progress).await.unwrap_or_default(),
            false => Vec::new(),
        };
        let uses_first_token = serde_json::from_slice(&pooling)
            .is_ok_and(|pooling: serde_json::Value| pooling["pooling_mode_cls_token"] == true);
        let mut files = EncoderFiles {
            tokenizer_json: repository.first_of(&[TOKENIZER_FILE], progress).await?,
            onnx: repository.first_of(&onnx_files, progress).await?,
            pooling: if uses_first_token { Pooling::FirstToken } else { Pooling::Mean },
            network: Network::Other,
            query_prefix: settings.query_prefix.clone(),
            tool_prefix: settings.tool_prefix.clone(),
        };
        let (adapted, was_checked) = (settings.adapt, name == DEFAULT_MODEL && onnx_files[0] == ONNX_FILES[0]);
        off_thread(move || {
            // The default file is known wherever it is kept.
            if was_checked || super::hub::matches(&files.onnx, Some(DEFAULT_PIN.sha256[0].1)) {
                files.network = Network::Default { adapted };
            }
            Encoder::load(files).map_err(|error| error.to_string())
        })
        .await
    };
    loaded.await.map_err(|why| format!("the encoder {name} is unavailable: {why}"))
}
