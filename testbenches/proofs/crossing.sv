// With two clocks that rise at any times, a crossing FIFO gives out just what went in, in order, and
// holds nothing back. The prover picks a payload to follow.
//
// The last assertions name the FIFO's own state, and make the whole inductive. A rewrite needs its own.
module proof #(parameter WIDTH = @WIDTH@, DEPTH = @DEPTH@) (
  input wire push_clock, pop_clock, push_valid, pop_ready, pick,
  input wire [WIDTH-1:0] push_data
);
  wire push_ready, pop_valid;
  wire [WIDTH-1:0] pop_data;
  // Both resets last until each clock has risen.
  reg has_pushed = 0, has_popped = 0;
  wire reset = !(has_pushed && has_popped);
  @MODULE@ fifo (
    .push_clock, .push_reset(reset), .push_valid, .push_ready,
    .pop_clock, .pop_reset(reset), .pop_valid, .pop_ready,
    @PUSH_DATA@,
    @POP_DATA@
  );

  reg [6:0] pushed = 0, popped = 0, number = 0;
  reg is_picked = 0, has_left = 0;
  reg [WIDTH-1:0] picked = 0;
  reg [2:0] waited = 0;
  wire [6:0] inside_count = pushed - popped;
  wire is_inside = is_picked && !has_left;
  always @(posedge push_clock) begin
    has_pushed <= 1;
    if (!reset && push_valid && push_ready) begin
      pushed <= pushed + 1;
      if (pick && !is_picked) {is_picked, number, picked} <= {1'b1, pushed, push_data};
    end
  end
  always @(posedge pop_clock) begin
    has_popped <= 1;
    waited <= !reset && inside_count != 0 && !pop_valid ? waited + 1 : 0;
    if (!reset && pop_valid && pop_ready) begin
      popped <= popped + 1;
      if (is_inside && popped == number) has_left <= 1;
    end
  end

  always @* if (!reset) begin
    nothing_comes_from_nowhere: assert (!pop_valid || inside_count != 0);
    nothing_overflows: assert (inside_count <= DEPTH + 1);
    nothing_is_held_back: assert (waited <= 3);
    nothing_changes: assert (!(is_inside && pop_valid && popped == number) || pop_data == picked);
  end

  function automatic [6:0] from_gray(input [6:0] code);
    for (int i = 0; i < 7; i++) from_gray[i] = ^(code >> i);
  endfunction

  // Each pointer, as far as it is behind the writer's.
  wire [6:0] fetched = pushed - fifo.fetched_binary_q;
  wire [6:0] written_caught = pushed - from_gray(fifo.u_written_seen.caught_q);
  wire [6:0] written_settled = pushed - from_gray(fifo.u_written_seen.settled_q);
  wire [6:0] fetched_caught = pushed - from_gray(fifo.u_fetched_seen.caught_q);
  wire [6:0] fetched_settled = pushed - from_gray(fifo.u_fetched_seen.settled_q);
  wire [6:0] age = pushed - number;
  always @* if (reset) begin
    assert ({pushed, popped, is_picked, has_left, waited} == 0);
    if (has_pushed) assert ({fifo.written_binary_q, fifo.written_coded_q, fetched_caught, fetched_settled} == 0);
    if (has_popped) assert ({fetched, fifo.fetched_coded_q, pop_valid, written_caught, written_settled} == 0);
  end else begin
    assert (fifo.written_binary_q == pushed && from_gray(fifo.written_coded_q) == pushed);
    assert (fifo.fetched_binary_q == 7'(popped + pop_valid));
    assert (from_gray(fifo.fetched_coded_q) == fifo.fetched_binary_q);
    assert (written_caught <= written_settled && written_settled <= fetched);
    assert (fetched <= fetched_caught && fetched_caught <= fetched_settled && fetched_settled <= DEPTH);
    assert (waited == 0 || fetched != 0 || pop_valid);
    assert (waited < 1 || pop_valid || written_caught < fetched);
    assert (waited < 2 || pop_valid || written_settled < fetched);
    assert (waited < 3 || pop_valid);
    assert (is_picked || !has_left);
    if (is_inside) assert (age != 0 && age <= inside_count);
    if (is_inside && age <= fetched) assert (fifo.u_entries.entries[number % DEPTH] == picked);
  end
endmodule
