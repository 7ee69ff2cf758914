//! A built design, loaded into this process. All calls into it are here.

#![expect(unsafe_code, reason = "the model is C++, reached through the C interface of harness.cpp")]

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::path::Path;

use libloading::Library;

type Find = unsafe extern "C" fn(*mut c_void, *const c_char, *const c_char, *mut usize) -> *mut u8;

pub struct Model {
    model: *mut c_void,
    new: unsafe extern "C" fn(c_int) -> *mut c_void,
    eval: unsafe extern "C" fn(*mut c_void) -> *const c_char,
    delete: unsafe extern "C" fn(*mut c_void),
    find: Find,
    /// The address and size of each variable found so far.
    variables: Vec<(*mut u8, usize)>,
    /// Their scopes and names.
    names: Vec<(String, String)>,
}

impl Model {
    pub fn load(path: &Path) -> Result<Self, libloading::Error> {
        // SAFETY: the file is our own build of `harness.cpp`, which has these signatures. It is never
        // unloaded, since Verilator's runtime leaves thread-local destructors behind.
        unsafe {
            let library = std::mem::ManuallyDrop::new(Library::new(path)?);
            let new: unsafe extern "C" fn(c_int) -> *mut c_void = *library.get(b"tesla_new")?;
            let (eval, delete) = (*library.get(b"tesla_eval")?, *library.get(b"tesla_delete")?);
            let find = *library.get(b"tesla_find")?;
            Ok(Self { model: new(0), new, eval, delete, find, variables: vec![], names: vec![] })
        }
    }

    /// Starts again from a random state. The ports keep their values, and all variables their numbers.
    pub fn scramble(&mut self, seed: u64) {
        let Self { new, eval, delete, find, .. } = *self;
        // SAFETY: the library is never unloaded, and any number is a seed.
        let model = unsafe { new((seed % c_int::MAX as u64) as c_int + 1) };
        let fresh = Self { model, new, eval, delete, find, variables: vec![], names: vec![] };
        let mut old = std::mem::replace(self, fresh);
        for (scope, name) in std::mem::take(&mut old.names) {
            let variable = self.find(&scope, &name).expect("the same build has it again");
            if scope.is_empty() {
                self.bytes(variable).copy_from_slice(old.bytes(variable));
            }
        }
    }

    /// Gives what the design printed.
    pub fn eval(&mut self) -> String {
        // SAFETY: the model lives until `drop`, and its text until it is evaluated again.
        unsafe { CStr::from_ptr((self.eval)(self.model)) }.to_string_lossy().into_owned()
    }

    /// Numbers a port, if `scope` is empty, or else a public variable.
    pub fn find(&mut self, scope: &str, name: &str) -> Option<usize> {
        let spelt = (scope.to_owned(), name.to_owned());
        let (scope, name, mut size) = (CString::new(scope).ok()?, CString::new(name).ok()?, 0);
        // SAFETY: the model lives until `drop`, and the other arguments outlive the call.
        let address = unsafe { (self.find)(self.model, scope.as_ptr(), name.as_ptr(), &mut size) };
        (!address.is_null()).then(|| {
            self.variables.push((address, size));
            self.names.push(spelt);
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

/// Makes an instrumented library write what it has counted, beside its object files.
pub fn write_profile(path: &Path) -> Result<(), libloading::Error> {
    // SAFETY: the file is our own build, which has this signature. As in `load`, it is never unloaded.
    unsafe {
        let library = std::mem::ManuallyDrop::new(Library::new(path)?);
        library.get::<unsafe extern "C" fn()>(b"tesla_write_profile")?();
    }
    Ok(())
}

impl Drop for Model {
    fn drop(&mut self) {
        // SAFETY: the model came from `tesla_new` and is not used again.
        unsafe { (self.delete)(self.model) }
    }
}
