use crate::{Job, host};

/// A file of the bundle. Text and sections appear in the order of the calls.
#[must_use = "a file that is not closed is incomplete"]
pub struct File(host::files::File);

/// Where one job puts its bytes.
#[must_use = "a section that gets no job leaves its file incomplete"]
pub struct Sink(pub(crate) host::files::Sink);

impl File {
    /// `path` must match `files.write` in the manifest.
    pub fn create(path: &str) -> Self {
        Self(host::files::File::new(path))
    }

    /// Takes the place of the file that this plugin wrote to `path` earlier in the run, whose jobs
    /// must have ended. Of a log, the lines that only the earlier file has are kept.
    pub fn again(path: &str) -> Self {
        Self(host::files::File::again(path))
    }

    /// Leaves the file out with this node, as by `--node`. A file that a job of the node feeds
    /// does not need this.
    pub fn about_node(self, node: &str) -> Self {
        self.0.about_node(node);
        self
    }

    /// Like [`File::about_node`], for a pod of the target.
    pub fn about_pod(self, pod: &str) -> Self {
        self.0.about_pod(pod);
        self
    }

    /// Writes a whole file of text that was made from the results of `inputs`.
    pub fn save(path: &str, text: impl AsRef<[u8]>, inputs: &[&Job]) {
        Self::create(path).fill(text, inputs);
    }

    /// Like [`File::save`], for a file that has been created already.
    pub fn fill(self, text: impl AsRef<[u8]>, inputs: &[&Job]) {
        inputs.iter().for_each(|job| self.depends_on(job));
        self.write(text);
        self.close();
    }

    /// A whole file that one job fills.
    pub fn fed_by(path: &str, start: impl FnOnce(Sink) -> Job) -> Job {
        let file = Self::create(path);
        let job = start(file.section());
        file.close();
        job
    }

    /// True when a resumed run already has this file or its node is left out, and nothing need be done for it.
    pub fn is_kept(&self) -> bool {
        self.0.is_kept()
    }

    pub fn write(&self, text: impl AsRef<[u8]>) {
        // One call to the host carries only so much.
        for chunk in text.as_ref().chunks(1 << 20) {
            self.0.write(chunk);
        }
    }

    /// Reserves the next part of the file.
    pub fn section(&self) -> Sink {
        Sink(self.0.section())
    }

    /// Makes the file incomplete if the job leaves a gap.
    pub fn depends_on(&self, job: &Job) {
        self.0.depends_on(job);
    }

    pub fn move_to(&self, path: &str) {
        self.0.move_to(path);
    }

    /// Its jobs may still be running.
    pub fn close(self) {
        host::files::File::close(self.0);
    }

    pub fn discard(self) {
        host::files::File::discard(self.0);
    }
}

impl Sink {
    /// Keeps up to 1 MiB for [`Job::captured`].
    pub fn capture() -> Self {
        Self(host::files::capture())
    }

    /// Puts text into a reserved section, in place of a job.
    pub fn fill(self, text: impl AsRef<[u8]>) {
        host::files::Sink::fill(self.0, text.as_ref());
    }
}
