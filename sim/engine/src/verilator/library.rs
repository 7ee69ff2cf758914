//! A built design, loaded into this process. All calls into it are here.

#![expect(unsafe_code, reason = "the model is C++, reached through the C interface of harness.cpp")]

use std::ffi::{CStr, CString, c_char, c_void};
use std::path::Path;

use libloading::Library;

type Find = unsafe extern "C" fn(*mut c_void, *const c_char, *const c_char, *mut usize) -> *mut u8;

pub struct Model {
    model: *mut c_void,
    eval: unsafe extern "C" fn(*mut c_void) -> *const c_char,
    delete: unsafe extern "C" fn(*mut c_void),
    find: Find,
    /// The address and size of each variable found so far.
    variables: Vec<(*mut u8, usize)>,
}

impl Model {
    pub fn load(path: &Path) -> Result<Self, libloading::Error> {
        // SAFETY: the file is our own build of `harness.cpp`, which has these signatures. It is never
        // unloaded, since Verilator's runtime leaves thread-local destructors behind.
        unsafe {
            let library = std::mem::ManuallyDrop::new(Library::new(path)?);
            let new: unsafe extern "C" fn() -> *mut c_void = *library.get(b"tesla_new")?;
            let (eval, delete) = (*library.get(b"tesla_eval")?, *library.get(b"tesla_delete")?);
            let find = *library.get(b"tesla_find")?;
            Ok(Self { model: new(), eval, delete, find, variables: vec![] })
        }
    }

    /// Gives what the design printed.
    pub fn eval(&mut self) -> String {
        // SAFETY: the model lives until `drop`, and its text until it is evaluated again.
        unsafe { CStr::from_ptr((self.eval)(self.model)) }.to_string_lossy().into_owned()
    }

    /// Numbers a port, if `scope` is empty, or else a public variable.
    pub fn find(&mut self, scope: &str, name: &str) -> Option<usize> {
        let (scope, name, mut size) = (CString::new(scope).ok()?, CString::new(name).ok()?, 0);
        // SAFETY: the model lives until `drop`, and the other arguments outlive the call.
        let address = unsafe { (self.find)(self.model, scope.as_ptr(), name.as_ptr(), &mut size) };
        (!address.is_null()).then(|| {
            self.variables.push((address, size));
            self.variables.len() - 1
        })
    }

    /// A variable's storage: little-endian, with the bits above its width clear.
    pub fn bytes(&mut self, variable: usize) -> &mut [u8] {
        let (address, size) = self.variables[variable];
        // SAFETY: these are plain integers inside the model, which cannot run while it is borrowed.
        unsafe { std::slice::from_raw_parts_mut(address, size) }
    }
}

impl Drop for Model {
    fn drop(&mut self) {
        // SAFETY: the model came from `tesla_new` and is not used again.
        unsafe { (self.delete)(self.model) }
    }
}
