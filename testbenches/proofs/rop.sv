// The ROP's directory holds no sector twice, finds a sector in the line that it gave it, and never has
// it read while its write-back is still to come. The prover picks the sector, among all those of set 5.
//
// The assertions about the directory's own state make the whole inductive.
module proof (
  input wire clock, valid, reads, flush, room, fetch_ready, evicted_valid,
  input wire [1:0] kind,
  input wire [26:0] wanted,
  input wire [5:0] evicted_line
);
  wire reset, goes, replaces, has_victim, fetches;
  wire [1:0] job_kind;
  wire [5:0] line;
  wire [26:0] address, victim;
  any_reset resets (.*);
  @MODULE@ directory (
    .clock, .reset, .flush, .room, .fetches_ready(fetch_ready),
    .accesses_valid(valid), .accesses_data_kind(kind), .accesses_data_reads(reads),
    .accesses_data_address(wanted), .evicted_valid, .evicted_data(evicted_line),
    .job_valid(goes), .job_data_access_kind(job_kind), .job_data_access_address(address),
    .job_data_line(line), .job_data_replaces(replaces), .job_data_fetches(fetches),
    .job_data_victim_valid(has_victim), .job_data_victim_data(victim)
  );

  wire [26:0] sector;
  any_constant #(27) sectors (.clock, .value(sector));
  wire is_in_set = goes && line[5:2] == 5;
  wire is_ours = is_in_set && job_kind != 0 && address == sector;
  reg held = 0, leaving = 0;
  reg [1:0] holder = 0, left = 0;
  wire loses_line = is_in_set && replaces && held && line[1:0] == holder;
  always @(posedge clock) begin
    if (evicted_valid && evicted_line == 20 + left) leaving <= 0;
    if (loses_line) {held, leaving, left} <= {2'b01, holder};
    if (is_ours) {held, holder} <= {1'b1, line[1:0]};
    if (reset) {held, leaving} <= 0;
  end

  always @* if (!reset) begin
    assert (!sectors.first);
    if (goes) assert (line[5:2] == (address[3:0] ^ address[7:4] ^ address[11:8] ^ address[15:12]));
    if (is_ours) assert (held ? !replaces && line[1:0] == holder : replaces);
    if (is_in_set) assert (loses_line == (has_victim && victim == sector));
    if (is_ours && fetches) assert (!leaving);
  end

  // A tag is {victim, whole, sector}.
  wire [219:0] tags = directory.u_tags_entries.entries[5];
  wire [107:0] sectors_read =
    {directory.tags3_sector, directory.tags2_sector, directory.tags1_sector, directory.tags0_sector};
  wire [107:0] victims_read =
    {directory.tags3_victim, directory.tags2_victim, directory.tags1_victim, directory.tags0_victim};
  wire [3:0] holds = directory.held_q[23:20], evicting = directory.evicting_q[23:20];

  genvar w, other;
  for (w = 0; w < 4; w = w + 1) begin : ways
    wire [26:0] its_sector = tags[55*w +: 27], its_victim = tags[55*w+28 +: 27];
    always @* if (!reset) begin
      assert ((holds[w] && its_sector == sector) == (held && holder == w));
      if (leaving && left == w) assert (evicting[w] && its_victim == sector);
      if (directory.current_full_q && directory.set_ == 5)
        assert (sectors_read[27*w +: 27] == its_sector && victims_read[27*w +: 27] == its_victim);
    end
    for (other = 0; other < w; other = other + 1) begin : pairs
      always @* if (!reset && holds[w] && holds[other]) assert (its_sector != tags[55*other +: 27]);
    end
  end
endmodule
