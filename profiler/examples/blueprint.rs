use stackproof_profiler::inspect::*;
use std::path::*;
struct R(PathBuf);
impl Root for R {
    fn load(&self, p: &Path) -> Option<Loaded> {
        let mut host = self.0.join(p.strip_prefix("/").unwrap_or(p));
        if let Ok(t) = std::fs::read_link(&host)
            && t.is_absolute()
        {
            host = self.0.join(t.strip_prefix("/").unwrap());
        }
        let host = host.canonicalize().ok()?;
        Some(Loaded {
            path: Path::new("/").join(host.strip_prefix(&self.0).ok()?),
            bytes: read_file(&host).ok()?,
        })
    }
}
fn main() {
    let a: Vec<_> = std::env::args().collect();
    let root = R(Path::new(&a[1]).canonicalize().unwrap());
    let exe = root.load(&Path::new("/usr/bin").join(&a[2])).unwrap();
    let mut files = loaded_files(&root, exe).unwrap_or_else(|e| panic!("{e}"));
    if let Ok(base) = std::env::var("BASE") {
        let b = R(base.into());
        files.extend(
            loaded_files(&b, b.load(Path::new("/usr/bin/python3.13")).unwrap()).unwrap().into_iter().skip(1),
        );
    }
    let t = std::time::Instant::now();
    let p = match Program::of(&files) {
        Ok(p) => p,
        Err(e) => return println!("ERROR {e}"),
    };
    let took = t.elapsed();
    if a.len() == 3 {
        return println!("{}", serde_json::json!({"module": files[p.module].path, "blueprint": p.blueprint}));
    }
    let t = std::time::Instant::now();
    let w = Testimony::on(&p, &files[p.module], &root);
    let i = &p.inspection;
    println!(
        "{:?} {took:?} ways {} facts {} witnesses {} ({:?}) loop {:?} {:?}",
        i.version,
        p.blueprint.ways.len(),
        i.facts.len(),
        w.witnesses.len(),
        t.elapsed(),
        i.code.get("eval loop"),
        w.eval_loop.map(|d| (d.len(), d.into_iter().take(3).collect::<Vec<_>>()))
    );
    for x in &w.witnesses {
        if i.facts[x.fact].value.to_string() != x.value.to_string() {
            println!("  DISAGREES {x:?} {:?}", i.facts[x.fact]);
        }
    }
    files[p.module].bytes = strip(&files[p.module].bytes).unwrap();
    if Program::of(&files).ok().as_ref() != Some(&p) {
        println!("  STRIPPED DIFFERS");
    }
    if a[3] == "v" {
        for (n, f) in &i.facts {
            println!("  {n} {} {} {}", f.value, f.source, w.witnesses.iter().any(|w| w.fact == n));
        }
        for (n, c) in &i.code {
            println!("{n}:\n    {}", c.join("\n    "));
        }
    }
}
