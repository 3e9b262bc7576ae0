//! Implements the WIT interface `files`, which writes files into the bundle.

use std::io::Write;
use std::sync::atomic::Ordering::Relaxed;

use futures::FutureExt;
use gather_bundle::{Bundle, OutputFile, PathError, Request, Share};
use gather_cluster::{Failure, Kind};
use wasmtime::Result;
use wasmtime::component::Resource;

use super::bindings::wit::files as wit;
use super::resources::File;
use crate::budget;
use crate::choice::NodeScope;
use crate::context::{Context, denied};
use crate::guest::Guest;
use crate::work::job::{Job, Outcome};
use crate::work::sink::Sink;

fn check_path(context: &Context, path: &str) -> Result<(), Failure> {
    context.manifest.check_write(path).map_err(denied)?;
    match context.run.owner_of(path) {
        Some(owner) if owner != context.name() => {
            Err(Kind::Denied.because(format!("that file belongs to the plugin {owner}")))
        }
        _ => Ok(()),
    }
}

impl Guest {
    fn open_file(
        &mut self,
        path: String,
        create: fn(&Bundle, &str, &str) -> Result<OutputFile, PathError>,
    ) -> Result<Resource<File>> {
        budget::count(&mut self.files, budget::FILES, "files")?;
        let (path, context) = (budget::short(path)?, &self.context);
        let created = check_path(context, &path).and_then(|()| {
            let created = create(&context.run.bundle, context.name(), &path);
            created.map_err(|error| Kind::Denied.because(error.to_string()))
        });
        let file = match created {
            Ok(file) if file.is_kept() => File::Kept,
            Ok(file) => {
                if !context.run.options.chosen.has_cluster_wide() {
                    file.learn(Share::FirstShards);
                }
                File::Open(Box::new(file))
            }
            Err(failure) => File::Refused(self.refuse(Request::Write(path), failure)?),
        };
        Ok(self.table.push(file)?)
    }

    /// Keeps a file only if this run covers the node or pod that the plugin says it is about.
    fn assign_file(&mut self, handle: &Resource<File>, scope: NodeScope) -> Result<()> {
        let is_wanted = match scope {
            NodeScope::Collected => true,
            NodeScope::NotChosen => false,
            // A plugin that only reads objects runs in the first shard alone, so it keeps the file.
            NodeScope::InOtherShard => !self.context.manifest.reaches_nodes(),
        };
        let file = self.table.get_mut(handle)?;
        if let File::Open(open) = file {
            open.learn(if is_wanted { Share::Own } else { Share::Others });
            if !is_wanted {
                *file = File::Kept;
            }
        }
        Ok(())
    }

    /// Records the failure. The file keeps what was written so far, and ignores further writes.
    fn refuse_file(&mut self, file: &Resource<File>, path: &str, why: Failure) -> Result<()> {
        let failure = self.refuse(Request::Write(path.into()), why)?;
        *self.table.get_mut(file)? = File::Refused(failure);
        Ok(())
    }

    fn with_open_file(
        &mut self,
        handle: &Resource<File>,
        action: impl FnOnce(&mut OutputFile) -> Result<(), Failure>,
    ) -> Result<()> {
        let File::Open(file) = self.table.get_mut(handle)? else {
            return Ok(());
        };
        match action(file) {
            Ok(()) => Ok(()),
            Err(failure) => {
                let path = file.path();
                self.refuse_file(handle, &path, failure)
            }
        }
    }
}

impl wit::Host for Guest {
    fn capture(&mut self) -> Result<Resource<Sink>> {
        Ok(self.table.push(Sink::capture(&self.context))?)
    }
}

impl wit::HostSink for Guest {
    fn fill(&mut self, sink: Resource<Sink>, bytes: Vec<u8>) -> Result<()> {
        let Sink::Section(mut section) = self.table.delete(sink)? else {
            return Ok(());
        };
        let written = section.write_all(&bytes).and_then(|()| section.seal());
        section.finish(None, written.is_ok());
        if let Err(error) = written {
            self.refuse(Request::WriteSection, error.into())?;
        }
        Ok(())
    }

    fn drop(&mut self, sink: Resource<Sink>) -> Result<()> {
        self.table.delete(sink)?;
        Ok(())
    }
}

impl wit::HostFile for Guest {
    fn new(&mut self, path: String) -> Result<Resource<File>> {
        self.open_file(path, Bundle::create)
    }

    fn again(&mut self, path: String) -> Result<Resource<File>> {
        self.open_file(path, Bundle::recreate)
    }

    fn about_node(&mut self, file: Resource<File>, node: String) -> Result<()> {
        let scope = self.context.run.options.chosen.of_node(&node);
        self.assign_file(&file, scope)
    }

    fn about_pod(&mut self, file: Resource<File>, pod: String) -> Result<()> {
        let Ok(pod) = self.target_pod(&pod) else {
            return Ok(());
        };
        let scope = self.context.run.options.chosen.of_pod(&pod);
        self.assign_file(&file, scope)
    }

    fn is_kept(&mut self, file: Resource<File>) -> Result<bool> {
        Ok(matches!(self.table.get(&file)?, File::Kept))
    }

    fn write(&mut self, file: Resource<File>, bytes: Vec<u8>) -> Result<()> {
        self.with_open_file(&file, |file| Ok(file.write(&bytes)?))
    }

    fn section(&mut self, file: Resource<File>) -> Result<Resource<Sink>> {
        budget::count(&mut self.links, budget::LINKS, budget::LINKS_ARE)?;
        self.with_open_file(&file, |file| Ok(file.flush()?))?;
        let sink = match self.table.get_mut(&file)? {
            File::Open(file) => Sink::Section(Box::new(file.section())),
            File::Kept => Sink::Kept,
            File::Refused(failure) => Sink::Refused(failure.clone()),
        };
        Ok(self.table.push(sink)?)
    }

    fn depends_on(&mut self, file: Resource<File>, job: Resource<Job>) -> Result<()> {
        budget::count(&mut self.links, budget::LINKS, budget::LINKS_ARE)?;
        let job = self.table.get(&job)?.clone();
        let File::Open(file) = self.table.get_mut(&file)? else {
            return Ok(());
        };
        let dependency = file.dependency(&job.request);
        let ended = job.outcome().now_or_never();
        if ended.as_deref().is_some_and(Outcome::is_out_of_scope) {
            file.learn(Share::Others);
        } else if job.is_of_node {
            file.learn(Share::Own);
        }
        match ended {
            Some(outcome) => dependency.finish(None, outcome.is_whole()),
            None => self.context.spawn(async move {
                let whole = job.outcome().await.is_whole();
                let _ = tokio::task::spawn_blocking(move || dependency.finish(None, whole)).await;
            }),
        }
        Ok(())
    }

    fn move_to(&mut self, handle: Resource<File>, path: String) -> Result<()> {
        let path = budget::short(path)?;
        let File::Open(file) = self.table.get_mut(&handle)? else {
            return Ok(());
        };
        let moved = check_path(&self.context, &path).and_then(|()| {
            let moved = file.move_to(&path);
            moved.map_err(|error| Kind::Denied.because(error.to_string()))
        });
        moved.or_else(|failure| self.refuse_file(&handle, &path, failure))
    }

    fn close(&mut self, file: Resource<File>) -> Result<()> {
        self.with_open_file(&file, |file| Ok(file.flush()?))?;
        if let File::Open(file) = self.table.delete(file)? {
            // The plugin may have derived the text from this shard's nodes without declaring that.
            if self.context.has_seen_own_nodes.load(Relaxed) {
                file.learn(Share::PresumedOwn);
            }
            file.close();
        }
        Ok(())
    }

    fn discard(&mut self, file: Resource<File>) -> Result<()> {
        if let File::Open(file) = self.table.delete(file)? {
            file.discard();
        }
        Ok(())
    }

    fn drop(&mut self, file: Resource<File>) -> Result<()> {
        self.table.delete(file)?;
        Ok(())
    }
}
