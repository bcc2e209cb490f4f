//! The five formats, and where each keeps its metadata.

mod dotenv;
mod ini;
mod json;
mod yaml;

use std::fmt;
use std::path::Path;
use std::str::FromStr;

use outrigger_yaml::Limits;
use outrigger_yaml::v3::Scalar;

use crate::Error;
use crate::metadata::{Fields, Metadata};
use crate::tree::{Branch, Entry, Value};

/// How a file is laid out, encrypted and in clear.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Format {
    /// One or more YAML documents, each a map.
    Yaml,
    /// A JSON object.
    Json,
    /// `NAME=value` lines.
    Dotenv,
    /// Sections of `name = value` lines.
    Ini,
    /// Any bytes, kept as one value of a JSON object.
    Binary,
}

/// Which bytes are wanted for a YAML file. The other formats have only one spelling.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub enum Printing {
    /// Those of sops 3.13.1, even for the rare multi-line text that it prints as another value.
    Sops,
    /// Those of sops 3.13.1, except that such text is quoted, and so keeps its value.
    #[default]
    Lossless,
    /// As `Lossless`, with every comment above its entry, as in the sops 3.12 that KSOPS embeds.
    Ksops,
}

impl Format {
    const ALL: [Self; 5] = [Self::Yaml, Self::Json, Self::Dotenv, Self::Ini, Self::Binary];

    /// The format that sops gives a file of this name. Case matters, and `a.yaml.enc` is binary.
    pub fn of_path(path: impl AsRef<Path>) -> Self {
        let name = path.as_ref().as_os_str().as_encoded_bytes();
        match memchr::memrchr(b'.', name).map(|dot| &name[dot..]) {
            Some(b".yaml" | b".yml") => Self::Yaml,
            Some(b".json") => Self::Json,
            Some(b".env") => Self::Dotenv,
            Some(b".ini") => Self::Ini,
            _ => Self::Binary,
        }
    }

    /// The file's documents without their metadata, and the metadata.
    pub(crate) fn load(
        self,
        bytes: &[u8],
        limits: &Limits,
    ) -> Result<(Vec<Branch>, Metadata), Error> {
        let mut documents = match self {
            Self::Yaml => yaml::read(bytes, limits)?,
            Self::Json | Self::Binary => vec![json::read(bytes)?],
            Self::Dotenv => vec![dotenv::read(bytes)?],
            Self::Ini => vec![ini::read(bytes)?],
        };
        let mut fields = Fields::default();
        for (index, document) in documents.iter_mut().enumerate() {
            document.retain(|entry| {
                let Entry::Pair(key, value) = entry else { return true };
                match (self, key.strip_prefix("sops_"), value) {
                    (Self::Dotenv, Some(name), _) => fields.add(name.to_owned(), value),
                    _ if self == Self::Dotenv || key != "sops" => return true,
                    // Every document repeats the section, and only the first is read.
                    (_, _, Value::Map(section)) if index == 0 => {
                        for entry in section {
                            if let Entry::Pair(name, value) = entry {
                                fields.add(name.clone(), value);
                            }
                        }
                    }
                    _ => {}
                }
                false
            });
        }
        Ok((documents, fields.parse()?))
    }

    pub(crate) fn print(
        self,
        mut documents: Vec<Branch>,
        printing: Printing,
    ) -> Result<Vec<u8>, Error> {
        let mut only = || documents.pop().unwrap_or_default();
        match self {
            Self::Json => json::print(&only()),
            Self::Dotenv => Ok(dotenv::print(&only())),
            Self::Ini => Ok(ini::print(&only())),
            Self::Binary => binary(only()),
            Self::Yaml => Ok(yaml::print(documents, printing)),
        }
    }
}

fn binary(document: Branch) -> Result<Vec<u8>, Error> {
    match document.into_iter().find(|entry| matches!(entry, Entry::Pair(key, _) if key == "data")) {
        Some(Entry::Pair(_, Value::Scalar(Scalar::Text(bytes)))) => Ok(bytes),
        _ => Err(Error::WrongFormat { expected: Format::Binary, actual: Format::Json }),
    }
}

/// The name that sops' `--input-type` takes.
impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Yaml => "yaml",
            Self::Json => "json",
            Self::Dotenv => "dotenv",
            Self::Ini => "ini",
            Self::Binary => "binary",
        })
    }
}

impl FromStr for Format {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        let found = Self::ALL.into_iter().find(|format| format.to_string() == name);
        found.ok_or("the formats are yaml, json, dotenv, ini and binary")
    }
}
