//! Device code in several files.

use super::{MODEL, built, outcome, sandbox};

#[test]
#[ignore = "`testbenches/run --full` runs it"]
fn files_keep_their_own_names_and_take_what_they_need_from_archives() {
    let sandbox = sandbox();
    let files = ["main", "twin", "middle", "leaf", "unwanted"];
    let sources = files.map(|it| format!("programs/linking/{it}.cu")).join(" ");
    sandbox.run(&format!("cc -dc {sources}")).succeeds();
    sandbox.run("cc -lib leaf.o unwanted.o -o libleaf.a").succeeds();
    sandbox.run("cc -lib middle.o -o middle.a").succeeds();
    for libraries in ["middle.a libleaf.a", "libleaf.a middle.a", "-L. -lleaf middle.a"] {
        sandbox.run(&format!("cc main.o twin.o {libraries}")).succeeds();
        assert_eq!(outcome(&mut built(&sandbox, "a.out", MODEL)).succeeds(), "PASS\n");
    }

    sandbox.run("cc main.o twin.o middle.o leaf.o unwanted.o").succeeds();
    let parts = ["`leaf` is defined twice", "linking/leaf.cu and in programs/linking/unwanted.cu"];
    outcome(&mut built(&sandbox, "a.out", MODEL)).fails(2, &parts);
    sandbox.run("cc main.o twin.o middle.a").succeeds();
    let parts = ["linking/middle.cu:", "`leaf` is used in device code, but is not defined"];
    outcome(&mut built(&sandbox, "a.out", MODEL)).fails(2, &parts);
}

#[test]
fn without_dc_only_files_that_share_something_are_linked() {
    let sandbox = sandbox();
    let shared = "template <class T> __device__ T total;
        template <class T> __global__ void add(T n) { total<T> += n; }
        __device__ int own;\n";
    let first = "void second(); int main() {
        int sum;
        add<<<1, 1>>>(1), second();
        cudaMemcpyFromSymbol(&sum, total<int>, 4);
        printf(\"%d\", sum);
    }";
    sandbox.write("first.cu", [shared, first].concat());
    sandbox.write("second.cu", [shared, "void second() { add<<<1, 1>>>(20); }"].concat());
    assert_eq!(sandbox.run("run first.cu second.cu --engine model").succeeds(), "21");
}
