import java.io.File;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.hdfs.MiniDFSCluster;

/** One name node and one data node. Once they are ready, there is /data, which ann owns. */
public class Cluster {
    public static void main(String[] args) throws Exception {
        Configuration conf = new Configuration();
        conf.set("hadoop.tmp.dir", args[0]);
        conf.setInt("dfs.ls.limit", 10);
        conf.set("dfs.blocksize", "4m");
        System.setProperty("test.build.data", args[0]);
        MiniDFSCluster cluster = new MiniDFSCluster.Builder(conf, new File(args[0], "dfs"))
                .nameNodeHttpPort(Integer.parseInt(args[1]))
                .build();
        cluster.getFileSystem().mkdirs(new Path("/new"));
        cluster.getFileSystem().setOwner(new Path("/new"), "ann", null);
        cluster.getFileSystem().rename(new Path("/new"), new Path("/data"));
        Thread.currentThread().join();
    }
}
