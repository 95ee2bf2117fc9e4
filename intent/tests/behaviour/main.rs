//! The rules of the product, each as a script with the transcript that it must give. `script.rs` explains the notation.

#[cfg(target_arch = "wasm32")]
wasm_bindgen_test::wasm_bindgen_test_configure!(run_in_browser);

#[cfg(not(target_arch = "wasm32"))]
use std::prelude::v1::test;

#[cfg(target_arch = "wasm32")]
use wasm_bindgen_test::wasm_bindgen_test as test;

macro_rules! scripts {
    ($($name:ident: $script:literal)*) => {$(
        #[crate::test]
        fn $name() {
            crate::script::run_script($script);
        }
    )*};
}

mod script;
mod transcript;

mod approvals;
mod background;
mod drafts;
mod editing;
mod limits;
mod outcomes;
mod paging;
mod queue;
mod replica;
mod requests;
mod settling;
mod steer;
mod stop;
mod views;
