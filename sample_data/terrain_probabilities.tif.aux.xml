<PAMDataset>
  <PAMRasterBand band="1">
    <Description>valley</Description>
    <Metadata>
      <MDI key="STATISTICS_MINIMUM">0</MDI>
      <MDI key="STATISTICS_MAXIMUM">99</MDI>
      <MDI key="STATISTICS_MEAN">29.970647321429</MDI>
      <MDI key="STATISTICS_STDDEV">38.698498725388</MDI>
      <MDI key="STATISTICS_VALID_PERCENT">100</MDI>
    </Metadata>
  </PAMRasterBand>
  <PAMRasterBand band="2">
    <Description>west slope</Description>
    <Metadata>
      <MDI key="STATISTICS_MINIMUM">0</MDI>
      <MDI key="STATISTICS_MAXIMUM">100</MDI>
      <MDI key="STATISTICS_MEAN">19.212053571429</MDI>
      <MDI key="STATISTICS_STDDEV">32.341445480727</MDI>
      <MDI key="STATISTICS_VALID_PERCENT">100</MDI>
    </Metadata>
  </PAMRasterBand>
  <PAMRasterBand band="3">
    <Description>east slope</Description>
    <Metadata>
      <MDI key="STATISTICS_MINIMUM">0</MDI>
      <MDI key="STATISTICS_MAXIMUM">100</MDI>
      <MDI key="STATISTICS_MEAN">33.735714285714</MDI>
      <MDI key="STATISTICS_STDDEV">39.927277882829</MDI>
      <MDI key="STATISTICS_VALID_PERCENT">100</MDI>
    </Metadata>
  </PAMRasterBand>
  <PAMRasterBand band="4">
    <Description>ridge</Description>
  </PAMRasterBand>
</PAMDataset>
