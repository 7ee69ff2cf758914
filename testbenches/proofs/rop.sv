// The ROP's directory holds a sector in at most one line, and never has it read while its write-back is
// still to come. The prover picks the sector, among sixteen that share two sets of four ways.
module proof (
  input wire clock, valid, reads, flush, room, fetch_ready, evicted_valid,
  input wire [1:0] kind,
  input wire [3:0] choice,
  input wire [5:0] evicted_line
);
  // Sectors 0 and 1 have sets of their own, and the high bits take no part in a set's number.
  function automatic [26:0] sector_of(input [3:0] number);
    sector_of = {number[3:1], 23'd0, number[0]};
  endfunction

  wire reset, goes, replaces, has_victim, fetches;
  wire [1:0] job_kind;
  wire [5:0] line;
  wire [26:0] address, victim;
  any_reset resets (.*);
  tesla_directory directory (
    .clock, .reset, .flush, .room, .fetches_ready(fetch_ready),
    .accesses_valid(valid && kind != 0), .accesses_data_kind(kind), .accesses_data_reads(reads),
    .accesses_data_address(sector_of(choice)),
    .evicted_valid, .evicted_data(evicted_line),
    .job_valid(goes), .job_data_access_kind(job_kind), .job_data_access_address(address),
    .job_data_line(line), .job_data_replaces(replaces), .job_data_fetches(fetches),
    .job_data_victim_valid(has_victim), .job_data_victim_data(victim)
  );

  (* anyconst *) wire [3:0] number;
  wire [26:0] sector = sector_of(number);
  wire is_ours = goes && job_kind != 0 && address == sector;
  reg held = 0, leaving = 0;
  reg [5:0] holder = 0, left = 0;
  wire loses_line = goes && replaces && held && line == holder;
  always @(posedge clock) begin
    if (evicted_valid && evicted_line == left) leaving <= 0;
    if (loses_line) {held, leaving, left} <= {2'b01, holder};
    if (is_ours) {held, holder} <= {1'b1, line};
    if (reset) {held, leaving} <= 0;
  end

  always @* if (!reset) begin
    if (is_ours) assert (held ? !replaces && line == holder : replaces);
    if (goes) assert (loses_line == (has_victim && victim == sector));
    if (is_ours && fetches) assert (!leaving);
  end
endmodule
