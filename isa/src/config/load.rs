//! A configuration from a preset, a file and single settings.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use serde_json::{Value, json};
use tesla_support::input::{self, InputError, hint};

use toml::Spanned;

use super::{Config, Field};

/// The version of the file format. A file that names none has version 1.
const VERSION: i64 = 1;
/// The key that sets all the features of a compute capability at once.
const CAPABILITY: &str = "compute_capability";
const MAX_FILE_BYTES: u64 = 1 << 20;

/// Makes an error that points at where a setting came from.
type Origin<'a> = Box<dyn Fn(String) -> InputError + 'a>;

/// A configuration being changed, which need be consistent only at the end.
struct Draft<'a> {
    values: Value,
    /// The settings so far, in order, each with the fields that it has set.
    origins: Vec<(Vec<&'static str>, Origin<'a>)>,
}

impl Config {
    /// The preset or TOML file that `gpu` names, changed by each `KEY=VALUE` of `settings`.
    ///
    /// ```
    /// let config = tesla_isa::Config::load("mini", &["tpcs=2".into()])?;
    /// assert_eq!(config.sms(), 4);
    /// # Ok::<(), tesla_support::input::InputError>(())
    /// ```
    pub fn load(gpu: impl AsRef<Path>, settings: &[String]) -> Result<Self, InputError> {
        let path = gpu.as_ref();
        let name = path.display().to_string();
        let text;
        let mut draft = if let Some(preset) = Self::preset(&name) {
            Draft::new(&preset)
        } else if path.exists() || name.contains(['.', '/']) {
            text = input::text(&input::read(path, MAX_FILE_BYTES)?);
            Draft::from_toml(&name, &text)?
        } else {
            return Err(InputError::new("--gpu", no_preset(&name, ", or the path of a TOML file")));
        };
        for setting in settings {
            let origin = move |message| InputError::new(format!("--set {setting}"), message);
            let (key, value) =
                setting.split_once('=').ok_or(origin("expected KEY=VALUE".into()))?;
            let value = value.trim();
            let value = value.parse::<toml::Value>().map_or(json!(value), |value| json!(value));
            draft.set(key.trim(), value, Box::new(origin))?;
        }
        draft.finish(&name)
    }

    /// A file for [`Self::load`] that sets every field, under its meaning and range.
    pub fn to_toml(&self) -> String {
        let values = self.values();
        let entry = |&Field { key, doc, range }| {
            format!("\n# {doc}\n# Allowed: {range}.\n{key} = {}\n", values[key])
        };
        format!("version = {VERSION}\n") + &Self::FIELDS.iter().map(entry).collect::<String>()
    }
}

fn no_preset(name: &str, others: &str) -> String {
    let (presets, hint) = (Config::PRESETS.join(", "), hint(name, Config::PRESETS));
    format!("`{name}` is no preset: give one of {presets}{others}{hint}")
}

impl<'a> Draft<'a> {
    fn new(preset: &Config) -> Self {
        Self { values: preset.values(), origins: vec![] }
    }

    fn from_toml(file: &'a str, text: &'a str) -> Result<Self, InputError> {
        let at = move |offset| move |message: String| InputError::at(file, text, offset, message);
        let table: BTreeMap<Spanned<String>, toml::Value> =
            toml::from_str(text).map_err(|error: toml::de::Error| {
                let offset = error.span().map_or(0, |span| span.start);
                at(offset)(format!("this is not valid TOML: {}", error.message()))
            })?;
        let mut settings = Vec::from_iter(table);
        settings.sort_by_key(|(key, _)| key.span().start);
        let mut keys = HashSet::new();
        if let Some((key, _)) =
            settings.iter().find(|it| !keys.insert(it.0.as_ref().to_lowercase()))
        {
            return Err(at(key.span().start)(format!("`{}` is given twice", key.as_ref())));
        }
        let mut take =
            |name| settings.extract_if(.., |it| it.0.as_ref().eq_ignore_ascii_case(name)).next();
        if let Some((key, version)) = take("version")
            && version.as_integer() != Some(VERSION)
        {
            let message = format!("`version` is {version}, but this release reads only {VERSION}");
            return Err(at(key.span().start)(message));
        }
        let mut draft = Self::new(&match take("preset") {
            None => Config::g80(),
            Some((key, name)) => {
                let name = name.as_str().map_or_else(|| name.to_string(), Into::into);
                Config::preset(&name).ok_or_else(|| at(key.span().start)(no_preset(&name, "")))?
            }
        });
        for (key, value) in settings {
            draft.set(key.get_ref(), json!(value), Box::new(at(key.span().start)))?;
        }
        Ok(draft)
    }

    fn set(&mut self, key: &str, mut value: Value, origin: Origin<'a>) -> Result<(), InputError> {
        let key = &*key.to_ascii_lowercase();
        if key == CAPABILITY {
            let changed = self.set_capability(&value).map_err(&origin)?;
            self.origins.push((changed, origin));
            return Ok(());
        }
        if key == "preset" {
            return Err(origin("a preset is chosen with --gpu".into()));
        }
        let Some(field) = Config::FIELDS.iter().find(|field| field.key == key) else {
            let keys = Config::FIELDS
                .iter()
                .map(|field| field.key)
                .chain(["version", "preset", CAPABILITY]);
            let hint = hint(key, keys.filter(|&other| other != key));
            return Err(origin(format!(
                "unknown key `{key}` (`tesla info --fields` lists them){hint}"
            )));
        };
        if let Value::String(name) = &mut value {
            name.make_ascii_lowercase();
            if let Ok(flag) = name.parse::<bool>() {
                value = flag.into();
            }
        }
        field.check(&value).map_err(|error| origin(error.message))?;
        self.values[key] = value;
        self.origins.push((vec![field.key], origin));
        Ok(())
    }

    /// Gives the fields that change.
    fn set_capability(&mut self, value: &Value) -> Result<Vec<&'static str>, String> {
        let text = value.as_str().map_or_else(|| value.to_string(), Into::into);
        let named = |it: &u32| text == format!("{}.{}", it / 10, it % 10);
        let capability = Config::CAPABILITIES.into_iter().find(named).ok_or(format!(
            "`{CAPABILITY}` is {value}, but must be from 1.0 to 1.3, or 2.0, 3.0 or 7.5"
        ))?;
        let old = self.values.take();
        let config: Config = serde_json::from_value(old.clone()).map_err(|e| e.to_string())?;
        self.values = config.with_capability(capability).values();
        let keys = Config::FIELDS.iter().map(|field| field.key);
        Ok(keys.filter(|&key| self.values[key] != old[key]).collect())
    }

    /// A broken rule is blamed on the last setting that it involves.
    fn finish(self, name: &str) -> Result<Config, InputError> {
        let config: Config =
            serde_json::from_value(self.values).map_err(|error| InputError::new(name, error))?;
        let Err(error) = config.validate() else { return Ok(config) };
        let is_at_fault = |key: &&str| error.keys.iter().any(|it| it == key);
        Err(match self.origins.iter().rfind(|(keys, _)| keys.iter().any(is_at_fault)) {
            Some((_, origin)) => origin(error.message),
            None => InputError::new(name, error),
        })
    }
}
