import com.typesafe.config.ConfigException;
import com.typesafe.config.ConfigFactory;
import com.typesafe.config.ConfigRenderOptions;
import java.io.File;

/** Prints each file as a line of JSON, or null where the reference implementation refuses it. */
class Resolve {
    public static void main(String[] paths) {
        for (String path : paths) {
            try {
                var root = ConfigFactory.parseFile(new File(path)).resolve().root();
                System.out.println(root.render(ConfigRenderOptions.concise()));
            } catch (ConfigException.BugOrBroken | StackOverflowError failure) {
                System.out.println("\"broken\"");
            } catch (ConfigException refusal) {
                System.out.println("null");
            }
        }
    }
}
