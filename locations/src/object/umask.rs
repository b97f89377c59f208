//! Hadoop's umask. The client applies it, and not the name node.

use std::env::var_os;
use std::path::PathBuf;
use std::sync::LazyLock;

use crate::{Error, Result, site};

const DEFAULT: u32 = 0o022;

/// The second is its name before Hadoop 2.
const NAMES: [&str; 2] = ["fs.permissions.umask-mode", "dfs.umaskmode"];

pub(super) fn umask() -> Result<u32> {
    static UMASK: LazyLock<Result<u32>> = LazyLock::new(configured);
    (*UMASK).clone()
}

fn configured() -> Result<u32> {
    let in_home = var_os("HADOOP_HOME").map(|home| PathBuf::from(home).join("etc/hadoop"));
    let Some(folder) = var_os("HADOOP_CONF_DIR").map(PathBuf::from).or(in_home) else { return Ok(DEFAULT) };
    let files = ["core-site.xml", "hdfs-site.xml"].map(|name| folder.join(name));
    let Some(text) = site::property(&files, &NAMES)? else { return Ok(DEFAULT) };
    parse(&text).ok_or_else(|| {
        Error::new(format!("`{}` is '{text}' in {}, which is not a umask", NAMES[0], folder.display()))
            .hint("write it as `027` or as `u=rwx,g=rx,o=`")
    })
}

fn parse(text: &str) -> Option<u32> {
    if let Ok(octal) = u32::from_str_radix(text, 8) {
        return (text.len() >= 3 && octal <= 0o777).then_some(octal);
    }
    // Symbols say what is allowed. Unlike a shell, Hadoop starts from nothing, and heeds a class's last clause only.
    let mut allowed = 0;
    for clause in text.trim_end_matches(',').split(',').map(str::trim) {
        let (classes, rights) = clause.split_once(['=', '+', '-'])?;
        let classes = bits(classes, &[('u', 0o700), ('g', 0o070), ('o', 0o007), ('a', 0o777)])?;
        let classes = if classes == 0 { 0o777 } else { classes };
        let rights = bits(rights, &[('r', 0o444), ('w', 0o222), ('x', 0o111)])?;
        allowed &= !classes;
        if !clause.contains('-') {
            allowed |= classes & rights;
        }
    }
    Some(0o777 & !allowed)
}

fn bits(letters: &str, meanings: &[(char, u32)]) -> Option<u32> {
    let mut all = 0;
    for letter in letters.chars() {
        all |= meanings.iter().find(|meaning| meaning.0 == letter)?.1;
    }
    Some(all)
}

#[cfg(test)]
mod tests {
    use super::parse;

    #[test]
    fn a_umask_is_octal_or_symbolic() {
        for (text, umask) in [
            ("027", Some(0o027)),
            ("0077", Some(0o077)),
            ("u=rwx,g=rx,o=", Some(0o027)),
            ("ug+rwx", Some(0o007)),
            ("a=rwx,o-w", Some(0o007)),
            ("=rx", Some(0o222)),
            ("", None),
            ("27", None),
            ("089", None),
            ("u=rwz", None),
            ("${umask}", None),
        ] {
            assert_eq!(parse(text), umask, "{text}");
        }
    }
}
