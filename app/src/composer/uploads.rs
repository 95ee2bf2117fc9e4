//! Files that are picked, pasted or dropped. Each is uploaded immediately, and the message refers to it by id.

use icondata_lu::LuPaperclip;
use intent::{AttachmentId, limits};
use leptos::{ev, html::Input, prelude::*, task::spawn_local};
use web_sys::{ClipboardEvent, DragEvent, File, FileList};

use crate::{
    api::ApiClient,
    state::{Session, Store},
    widgets::{Attachments, Button, ButtonVariant, Show, format_count, use_window_listener},
};

#[derive(Clone, Copy)]
pub struct Uploads {
    session: Session,
    store: Store,
    api: ApiClient,
    /// Files are being dragged over the page.
    pub is_dragging: RwSignal<bool>,
}

impl Uploads {
    pub fn new(session: Session) -> Self {
        let uploads = Self {
            session,
            store: Store::from_context(),
            api: ApiClient::from_context(),
            is_dragging: RwSignal::new(false),
        };
        // The whole window is the drop target, because a browser navigates to a file that is dropped elsewhere.
        let handle_drag = move |event: &DragEvent, is_dragging| {
            let data = event.data_transfer().filter(|data| data.types().includes(&"Files".into(), 0))?;
            event.prevent_default();
            uploads.is_dragging.set(is_dragging);
            data.files()
        };
        use_window_listener(ev::dragover, move |event| _ = handle_drag(&event, true));
        use_window_listener(ev::dragleave, move |_| uploads.is_dragging.set(false));
        use_window_listener(ev::drop, move |event| uploads.upload_files(handle_drag(&event, false)));
        uploads
    }

    pub fn is_uploading(self) -> bool {
        self.count_pending() > 0
    }

    fn count_pending(self) -> usize {
        self.store.pending_uploads.read().iter().filter(|session| **session == self.session.id).count()
    }

    /// Ignores the files of a paste that has text, because office programs also copy an image of the text.
    pub fn handle_paste(self, event: &ClipboardEvent) {
        let data = event.clipboard_data().filter(|data| data.get_data("text/plain").unwrap_or_default().is_empty());
        self.upload_files(data.and_then(|data| data.files()));
    }

    fn upload_files(self, files: Option<FileList>) {
        let Some(files) = files else { return };
        for file in (0..files.length()).filter_map(|index| files.get(index)) {
            self.upload_file(file);
        }
    }

    /// The upload outlives the composer, so that it continues when the user opens another session.
    fn upload_file(self, file: File) {
        let Self { session, store, .. } = self;
        let name = file.name();
        let show_error = move |reason: &str| {
            let message = format!("{name} was not attached. {reason}");
            if session.errors.is_disposed() { store.show_error(message) } else { session.show_error(message) }
        };
        if file.size() > limits::ATTACHMENT_BYTES as f64 {
            return show_error(&format!("It is larger than {} MB.", limits::ATTACHMENT_BYTES >> 20));
        }
        let connection = session.get_connection();
        let edit = session.editor.get_edit();
        store.pending_uploads.write().push(session.id);
        spawn_local(async move {
            match self.api.upload_file(session.id, file).await {
                Ok(attachment) => connection.add_attachment(session.id, edit, attachment),
                Err(reason) => show_error(&reason),
            }
            store.pending_uploads.update(|sessions| {
                if let Some(index) = sessions.iter().position(|id| *id == session.id) {
                    sessions.remove(index);
                }
            });
        });
    }
}

#[component]
pub fn AttachButton(uploads: Uploads) -> impl IntoView {
    let file_input = NodeRef::<Input>::new();
    let handle_change = move |_| {
        if let Some(input) = file_input.get() {
            uploads.upload_files(input.files());
            input.set_value("");
        }
    };
    let open_picker = move || {
        if let Some(input) = file_input.get() {
            input.click();
        }
    };
    view! {
        <input type="file" multiple hidden node_ref=file_input on:change=handle_change />
        <Button variant=ButtonVariant::Icon icon=LuPaperclip label="Attach files" on_click=open_picker />
    }
}

#[component]
pub fn AttachedFiles(session: Session, uploads: Uploads) -> impl IntoView {
    let files = Memo::new(move |_| session.editor.with_content(|content| content.attachments.clone()));
    let on_remove = Callback::new(move |id: AttachmentId| {
        session.update_content(|content| content.attachments.retain(|file| file.id != id));
    });
    let status = Signal::derive(move || format!("Uploading {}", format_count(uploads.count_pending(), "file")));
    view! {
        {move || view! { <Attachments files=files.get() on_remove /> }}
        <Show when=move || uploads.is_uploading()>
            <p class="uploading" role="status">
                {status}
            </p>
        </Show>
    }
}
