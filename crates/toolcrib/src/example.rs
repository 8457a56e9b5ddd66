//! A few small tools that do real work, so that toolcrib can be tried with no server, key or account.

use std::future::ready;

use jiff::Zoned;
use jiff::civil::{Date, DateTime};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use toolcrib_gateway::Functions;

type Outcome = Result<String, String>;

/// Each unit, what it measures, and its size in the first unit of that kind.
const UNITS: [(&str, &str, f64); 12] = [
    ("m", "length", 1.0),
    ("km", "length", 1_000.0),
    ("cm", "length", 0.01),
    ("mi", "length", 1_609.344),
    ("ft", "length", 0.3048),
    ("in", "length", 0.0254),
    ("kg", "mass", 1.0),
    ("g", "mass", 0.001),
    ("lb", "mass", 0.453_592_37),
    ("oz", "mass", 0.028_349_523_125),
    ("l", "volume", 1.0),
    ("gal", "volume", 3.785_411_784),
];

pub fn apps() -> Vec<Functions> {
    let text = || json!({"type": "string"});
    let zone = || json!({"type": "string", "description": "IANA time zone, such as Europe/Paris"});
    let date = || json!({"type": "string", "description": "YYYY-MM-DD"});
    let unit = || json!({"enum": UNITS.map(|(name, ..)| name)});
    let numbers = json!({"type": "array", "items": {"type": "number"}, "minItems": 1});
    let local_time = json!({"type": "string", "description": "YYYY-MM-DD HH:MM"});
    vec![
        app(
            "clock",
            "Dates, times and time zones",
            [
                (
                    "current_time",
                    "Get the current date and time in a time zone.",
                    json!({"zone": zone()}),
                    current_time,
                ),
                (
                    "convert_time",
                    "Convert a given time from one zone to another.",
                    json!({"time": local_time, "from": zone(), "to": zone()}),
                    convert_time,
                ),
                (
                    "days_between",
                    "Count the days from one date to another.",
                    json!({"start": date(), "end": date()}),
                    days_between,
                ),
            ],
        ),
        app(
            "numbers",
            "Arithmetic and units",
            [
                (
                    "convert_units",
                    "Convert a length, mass or volume between metric and US units.",
                    json!({"value": {"type": "number"}, "from": unit(), "to": unit()}),
                    convert_units,
                ),
                (
                    "statistics",
                    "Get the sum, mean, minimum and maximum of a list of numbers.",
                    json!({"numbers": numbers}),
                    statistics,
                ),
            ],
        ),
        app(
            "text",
            "Measure and transform text",
            [
                (
                    "count_words",
                    "Count the words, characters and lines of a text.",
                    json!({"text": text()}),
                    count_words,
                ),
                ("sha256", "Compute the SHA-256 checksum of a text.", json!({"text": text()}), sha256),
                ("diff", "Show the lines that differ between two texts.", json!({"old": text(), "new": text()}), diff),
            ],
        ),
    ]
}

/// A name, a description, the properties (all required), and the function.
type Example = (&'static str, &'static str, Value, fn(&Value) -> Outcome);

fn app<const N: usize>(name: &str, description: &str, tools: [Example; N]) -> Functions {
    tools.into_iter().fold(Functions::new(name, description), |app, (name, description, properties, run)| {
        let required: Vec<_> = properties.as_object().into_iter().flatten().map(|(name, _)| name).collect();
        let schema = json!({"type": "object", "properties": properties, "required": required});
        let definition = json!({"name": name, "description": description, "inputSchema": schema, "annotations": {"readOnlyHint": true}});
        app.tool(&definition, move |input| ready(run(&input)))
    })
}

fn field<'a>(input: &'a Value, name: &str) -> &'a str {
    input[name].as_str().unwrap_or_default()
}

fn show(time: Result<Zoned, jiff::Error>) -> Outcome {
    time.map(|time| time.strftime("%A %Y-%m-%d %H:%M %Z (UTC%:z)").to_string()).map_err(|error| error.to_string())
}

fn current_time(input: &Value) -> Outcome {
    show(Zoned::now().in_tz(field(input, "zone")))
}

fn convert_time(input: &Value) -> Outcome {
    show(
        field(input, "time")
            .parse()
            .and_then(|time: DateTime| time.in_tz(field(input, "from"))?.in_tz(field(input, "to"))),
    )
}

fn days_between(input: &Value) -> Outcome {
    let date = |name| field(input, name).parse::<Date>().map_err(|error| error.to_string());
    Ok((date("end")? - date("start")?).get_days().to_string())
}

fn convert_units(input: &Value) -> Outcome {
    let unit = |name| UNITS.iter().find(|(unit, ..)| *unit == field(input, name)).ok_or("The unit is unknown.");
    let ((_, from_kind, from), (name, to_kind, to)) = (unit("from")?, unit("to")?);
    if from_kind != to_kind {
        return Err(format!("A {from_kind} cannot be converted to a {to_kind}."));
    }
    Ok(format!("{} {name}", (input["value"].as_f64().unwrap_or_default() * from / to) as f32))
}

fn statistics(input: &Value) -> Outcome {
    let numbers = || input["numbers"].as_array().into_iter().flatten().filter_map(Value::as_f64);
    let sum: f64 = numbers().sum();
    Ok(json!({"sum": sum, "mean": sum / numbers().count() as f64, "min": numbers().reduce(f64::min), "max": numbers().reduce(f64::max)}).to_string())
}

fn count_words(input: &Value) -> Outcome {
    let text = field(input, "text");
    Ok(json!({"words": text.split_whitespace().count(), "characters": text.chars().count(), "lines": text.lines().count()}).to_string())
}

fn sha256(input: &Value) -> Outcome {
    Ok(hex::encode(Sha256::digest(field(input, "text"))))
}

fn diff(input: &Value) -> Outcome {
    let diff = similar::TextDiff::configure()
        .timeout(std::time::Duration::from_millis(200))
        .diff_lines(field(input, "old"), field(input, "new"));
    Ok(diff.unified_diff().to_string())
}
