// An entry of the scoreboard is a hazard exactly if its last claimant writes a register or a
// predicate that the candidate names. The prover picks the warp and the entry.
module proof #(parameter WARP_BITS = $clog2(@DEPTH@), ENTRIES = @RAMS@) (
  input wire clock, claim_valid, read_valid,
  input wire [WARP_BITS-1:0] claim_warp, read_warp,
  input wire [7:0] claim_entries,
  input wire [2:0] written_predicate, guard, ps, pd,
  // Each span is {used, how many registers follow the first, the first}.
  input wire [9:0] written, d, a, b, c
);
  wire reset;
  wire [7:0] hazards;
  any_reset resets (.*);
  @MODULE@ scoreboard (
    .clock, .reset, .hazards, .read_valid, .read_data(5'(read_warp)),
    .claim_valid, .claim_data_warp(5'(claim_warp)), .claim_data_entry(claim_entries),
    .claimant_d_used(written[9]), .claimant_d_extra(written[8:7]), .claimant_d_first(written[6:0]),
    .claimant_pd(written_predicate),
    .candidate_d_used(d[9]), .candidate_d_extra(d[8:7]), .candidate_d_first(d[6:0]),
    .candidate_a_used(a[9]), .candidate_a_extra(a[8:7]), .candidate_a_first(a[6:0]),
    .candidate_b_used(b[9]), .candidate_b_extra(b[8:7]), .candidate_b_first(b[6:0]),
    .candidate_c_used(c[9]), .candidate_c_extra(c[8:7]), .candidate_c_first(c[6:0]),
    .candidate_guard_predicate(guard), .candidate_ps_predicate(ps), .candidate_pd(pd)
  );

  // The decoder passes only single registers, and aligned pairs and fours.
  function automatic aligned(input [9:0] span);
    aligned = span[8:7] != 2 && (span[1:0] & span[8:7]) == 0;
  endfunction

  function automatic overlap(input [9:0] x, input [9:0] y);
    overlap = x[9] && y[9] && x[6:0] <= y[6:0] + y[8:7] && y[6:0] <= x[6:0] + x[8:7];
  endfunction

  wire [WARP_BITS-1:0] warp;
  wire [2:0] entry;
  any_constant #(WARP_BITS + 3) entries (.clock, .value({warp, entry}));
  reg claimed = 0, known = 0;
  reg [9:0] claim_span, span;
  reg [2:0] claim_predicate, predicate;
  always @(posedge clock) begin
    if (claim_valid && claim_warp == warp && entry < ENTRIES && claim_entries[entry])
      {claimed, claim_span, claim_predicate} <= {1'b1, written, written_predicate};
    if (read_valid)
      {known, span, predicate} <= {claimed && read_warp == warp, claim_span, claim_predicate};
  end

  always @* if (known && aligned(span) && aligned(d) && aligned(a) && aligned(b) && aligned(c))
    assert (hazards[entry] == (
      overlap(span, d) || overlap(span, a) || overlap(span, b) || overlap(span, c)
        || predicate != 7 && (predicate == guard || predicate == ps || predicate == pd)
    ));

  // These name the scoreboard's RAMs, and make the whole inductive. A rewrite needs its own.
  `define KEEPS(N) \
    if (entry == N && claimed) \
      assert (scoreboard.u_entries``N.entries[warp] == {claim_predicate, claim_span[8:0], claim_span[9]}); \
    if (entry == N && known) \
      assert (scoreboard.u_entries``N.read_data == {predicate, span[8:0], span[9]});
  always @* begin
    assert (!(claimed || known) || entry < ENTRIES && !entries.first);
    @EACH_RAM@
  end
endmodule
